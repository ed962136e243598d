-- Lua's errors and coroutines are both longjmp.
print(pcall(error, "plain"))
print(select(2, pcall(function() local t = nil; return t.field end)))
print(pcall(string.rep))

local function deep(n) if n == 0 then error({code = 7}) end return deep(n - 1) + 1 end
print(select(2, pcall(deep, 5000)).code)

local squares = coroutine.wrap(function()
    for n = 1, 5 do pcall(coroutine.yield, n * n) end
end)
print(squares(), squares(), squares())

do
    local guard <close> = setmetatable({}, {__close = function() print("closed") end})
    print(xpcall(table.sort, function(message) return "handled" end, {3, 1, 2}, function() error("in sort") end))
end

local file = io.tmpfile()
file:write(string.format("%.17g %q", math.pi, 1 / 3))
file:seek("set")
print(file:read("a"), os.clock() >= 0, os.time({year = 2030, month = 1, day = 1, hour = 0}) // 86400 > 21000)
