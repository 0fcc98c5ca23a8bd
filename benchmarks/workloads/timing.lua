-- Sorting, metatables, coroutines, matrices and text, for about a tenth of a second.
local state = 7
local function random(limit)
  state = (state * 1103515245 + 12345) % 2147483648
  return state % limit + 1
end

local function median(count)
  local values = {}
  for i = 1, count do values[i] = random(1000000) end
  table.sort(values, function(a, b) return a > b end)
  return values[count // 2]
end

local Account = {}
Account.__index = Account
function Account:pay(other, amount)
  if self.balance < amount then return false end
  self.balance, other.balance = self.balance - amount, other.balance + amount
  return true
end

local function payments(count)
  local accounts, refused = {}, 0
  for i = 1, 97 do accounts[i] = setmetatable({ balance = 100 }, Account) end
  for _ = 1, count do
    if not accounts[random(97)]:pay(accounts[random(89)], random(61)) then refused = refused + 1 end
  end
  return refused
end

local function generated(count)
  local sum = 0
  for n in coroutine.wrap(function() for i = 1, count do coroutine.yield(i & 255) end end) do
    sum = sum + n
  end
  return sum
end

local function trace_of_square(size)
  local rows, square = {}, {}
  for i = 1, size do
    rows[i], square[i] = {}, {}
    for j = 1, size do rows[i][j] = random(9) / 4 end
  end
  local trace = 0
  for i = 1, size do
    for j = 1, size do
      local sum = 0
      for k = 1, size do sum = sum + rows[i][k] * rows[k][j] end
      square[i][j] = sum
    end
    trace = trace + square[i][i]
  end
  return trace
end

local function edited(count)
  local length = 0
  for i = 1, count do
    local line = "key" .. i .. " = " .. random(9999)
    length = length + #line:gsub("%d+", "<%0>"):upper():sub(2)
  end
  return length
end

print(median(20000), payments(100000), generated(100000), trace_of_square(100), edited(15000))
