-- Sliding window: a log of non-empty slices, oldest first. Each leaves one period after its last grant.
--
-- Parameter  the length of a slice
-- Value      '<dd' (time written, total), then '<dd' for each slice (time of its last grant, count)
-- Mark       the number of the slice charged
-- Expiry     one period after the newest grant
-- Range      totals are exact up to 2^53

local now = ...
local pack, read, floor, max = struct.pack, struct.unpack, math.floor, math.max
local ENTRY, SIZE = '<dd', 16

local function newest(log)
  return log == '' and now or (read('<d', log, #log - SIZE + 1))
end

local function shifted(log, by)
  local entries = {}
  for position = 1, #log, SIZE do
    local time, count = read(ENTRY, log, position)
    entries[#entries + 1] = pack(ENTRY, time + by, count)
  end
  return table.concat(entries)
end

local window = {}

function window.open(value, rule)
  if not value then
    return { total = 0, log = '', newest = now }
  end
  local written, total, first = read(ENTRY, value)
  local log
  if now < written then
    log = shifted(value:sub(first), now - written)
  else
    while first < #value do
      local time, count = read(ENTRY, value, first)
      if time + rule.period > now then
        break
      end
      total, first = total - count, first + SIZE
    end
    log = value:sub(first)
  end
  return { total = total, log = log, newest = newest(log) }, now < written
end

function window.wait(state, rule, units)
  local grant_at = state.newest > now and state.newest or now -- no grant comes before the newest one
  local excess, log, position = state.total + units - rule.count, state.log, 1
  while excess > 0 and position < #log do
    local time, count
    time, count, position = read(ENTRY, log, position)
    excess = excess - count
    if time + rule.period > grant_at then
      grant_at = time + rule.period
    end
  end
  return grant_at - now
end

function window.remaining(state, rule)
  return (state.newest > now or state.total > rule.count) and 0 or rule.count - state.total
end

function window.take(state, rule, wait)
  local grant_at, log, count = max(now + wait, state.newest), state.log, rule.cost
  local slice = floor(grant_at / rule.parameter)
  if log ~= '' and floor(state.newest / rule.parameter) == slice then
    count = count + read('<d', log, #log - 7)
    log = log:sub(1, -SIZE - 1)
  end
  state.log, state.newest, state.total = log .. pack(ENTRY, grant_at, count), grant_at, state.total + rule.cost
  return slice
end

function window.give_back(state, rule, _, _, slice)
  local log = state.log
  for position = #log - SIZE + 1, 1, -SIZE do
    local time, count = read(ENTRY, log, position)
    if floor(time / rule.parameter) == slice then
      local units = math.min(rule.cost, count)
      local entry = count > units and pack(ENTRY, time, count - units) or ''
      state.log = log:sub(1, position - 1) .. entry .. log:sub(position + SIZE)
      state.newest, state.total = newest(state.log), state.total - units
      return
    end
  end
end

function window.close(state, rule)
  return pack(ENTRY, now, state.total) .. state.log, state.log == '' and now or state.newest + rule.period
end

return window
