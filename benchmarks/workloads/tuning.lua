-- Calls, tables, strings, closures and garbage, for about a tenth of a second.
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end

local function primes(limit)
  local composite, count = {}, 0
  for n = 2, limit do
    if not composite[n] then
      count = count + 1
      for multiple = n * n, limit, n do composite[multiple] = true end
    end
  end
  return count
end

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function nodes(t) return 1 + (t[1] and nodes(t[1]) + nodes(t[2]) or 0) end

local function words(count)
  local parts, seen, distinct = {}, {}, 0
  for i = 1, count do parts[i] = ("w%d"):format(i * i % 997) end
  for word in table.concat(parts, " "):gmatch("%w+") do
    if not seen[word] then seen[word], distinct = true, distinct + 1 end
  end
  return distinct
end

local function orbit(steps)
  local body = { x = 1.0, y = 0.0, vx = 0.0, vy = 1.0 }
  for _ = 1, steps do
    local pull = 0.001 / (body.x * body.x + body.y * body.y)
    body.vx, body.vy = body.vx - body.x * pull, body.vy - body.y * pull
    body.x, body.y = body.x + body.vx * 0.001, body.y + body.vy * 0.001
  end
  return math.floor(body.x * 1000)
end

print(fibonacci(27), primes(200000), nodes(tree(15)), words(40000), orbit(300000))
