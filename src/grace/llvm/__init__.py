"""The one door to libLLVM, and typed handles on what lies behind it. Only workers open it."""
