# A data logger for a Cortex-M4, which QEMU runs as an MPS2 board. `make LTO=-flto` optimises the link.
CC = clang
AR = llvm-ar
TARGET = --target=thumbv7em-none-eabi -mcpu=cortex-m4 -mfloat-abi=soft
CFLAGS = $(TARGET) -Oz -ffreestanding -ffunction-sections -fdata-sections -Wall $(LTO)
LDFLAGS = $(TARGET) -Oz -nostdlib -fuse-ld=lld -T link.ld -Wl,--gc-sections,-Map=firmware.map $(LTO)

firmware.elf: startup.o selftest.o liblogger.a link.ld
	$(CC) $(LDFLAGS) startup.o selftest.o -L. -llogger -o $@

liblogger.a: filter.o frame.o shell.o store.o
	rm -f $@ && $(AR) rcs $@ $^

%.o: %.c logger.h
	$(CC) $(CFLAGS) -c $< -o $@

check: firmware.elf
	qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -semihosting -kernel $<

clean:
	rm -f *.o *.a firmware.elf firmware.map

.PHONY: check clean
