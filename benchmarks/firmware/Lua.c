#include "lauxlib.h"
#include "lualib.h"

static const char script[] =
    "local t = {} for i = 1, 300 do t[i] = (i * 37) % 101 end table.sort(t)\n"
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
    "local text = table.concat(t, ','):gsub('%d+', function(n) return #n end)\n"
    "assert(not pcall(error, 'caught') and fib(15) == 610 and t[300] == 100)\n"
    "assert(('%d-%s'):format(7, text:sub(1, 3)) == '7-1,1') collectgarbage()";

int main(void) {
    lua_State *state = luaL_newstate();
    luaL_requiref(state, LUA_GNAME, luaopen_base, 1);
    luaL_requiref(state, LUA_STRLIBNAME, luaopen_string, 1);
    luaL_requiref(state, LUA_TABLIBNAME, luaopen_table, 1);
    return luaL_dostring(state, script);
}
