-- Redis, and the LuaJIT of wrk, speak Lua 5.1.
std = "lua51"
max_line_length = 100
exclude_files = {"build*/"}

stds.redis = {read_globals = {"ARGV", "KEYS", "redis", "struct"}}

files["src/store/redis"] = {std = "+redis"}
files["src/store/redis/script/main.lua"] = {read_globals = {"find_module"}}
files["tests/sharing"] = {std = "+redis"}
files["bench/suites/gcra.lua"] = {std = "+redis"}
files["bench/suites/http.lua"] = {globals = {"done", "init", "request", "wrk"}}
files["examples/proxies/haproxy"] = {std = "lua53", read_globals = {"core"}, max_line_length = 105}
