-- Sliding window: a log of non-empty slices. Each leaves one period after its last grant. The newest slice stands
-- apart from the log, because most charges change only that one and Lua copies a string at every change.
--
-- Parameter  the length of a slice
-- Value      '<dddd' (time written, total, and the newest slice), then '<dd' for each older slice, oldest first.
--            A slice is the time of its last grant and its count; a newest count of 0 means that there are none
-- Mark       the number of the slice charged
-- Expiry     one period after the newest grant
-- Range      totals are exact up to 2^53

local now = ...
local pack, read, floor, concat = struct.pack, struct.unpack, math.floor, table.concat
local HEAD, SLICE, SIZE = '<dddd', '<dd', 16

-- Passes each slice through `change`, and drops those that it empties. For the rare steps, which can afford it.
local function rewrite(state, change)
  local log, kept = state.log:sub(state.first) .. pack(SLICE, state.newest, state.newest_count), {}
  state.total, state.newest, state.newest_count = 0, now, 0
  for position = 1, #log, SIZE do
    local time, count = change(read(SLICE, log, position))
    if count > 0 then
      kept[#kept + 1] = pack(SLICE, time, count)
      state.total, state.newest, state.newest_count = state.total + count, time, count
    end
  end
  state.log, state.first = concat(kept, '', 1, #kept - 1), 1
end

local window = {}

-- The older slices are those in `log` from the position `first` on.
function window.open(value, rule)
  local written, total, newest, newest_count, first = now, 0, now, 0, 1
  if value then
    written, total, newest, newest_count, first = read(HEAD, value)
  end
  if not value or (now >= written and newest + rule.period <= now) then
    return { total = 0, newest = now, newest_count = 0, log = '', first = 1 }
  end
  while now >= written and first < #value do
    local time, count = read(SLICE, value, first)
    if time + rule.period > now then
      break
    end
    total, first = total - count, first + SIZE
  end
  local state = { total = total, newest = newest, newest_count = newest_count, log = value, first = first }
  if now < written then
    rewrite(state, function(time, count) return time - (written - now), count end)
  end
  return state, now < written
end

function window.wait(state, rule, units)
  local excess, log, position, leaves = state.total + units - rule.count, state.log, state.first, now
  while excess > 0 do
    local time, count = state.newest, excess
    if position < #log then
      time, count, position = read(SLICE, log, position)
    end
    excess, leaves = excess - count, time + rule.period
  end
  return (state.newest > leaves and state.newest or leaves) - now -- no grant comes before the newest one
end

function window.remaining(state, rule)
  return (state.newest > now or state.total > rule.count) and 0 or rule.count - state.total
end

function window.take(state, rule, wait)
  local newest, count = state.newest, state.newest_count
  local grant_at = now + wait > newest and now + wait or newest
  local slice = floor(grant_at / rule.parameter)
  if count > 0 and floor(newest / rule.parameter) ~= slice then
    state.log, count = state.log .. pack(SLICE, newest, count), 0
  end
  state.newest, state.newest_count, state.total = grant_at, count + rule.cost, state.total + rule.cost
  return slice
end

function window.give_back(state, rule, _, _, slice)
  local owed = rule.cost
  rewrite(state, function(time, count)
    local units = floor(time / rule.parameter) == slice and math.min(owed, count) or 0
    owed = owed - units
    return time, count - units
  end)
end

function window.close(state, rule)
  local value = pack(HEAD, now, state.total, state.newest, state.newest_count) .. state.log:sub(state.first)
  return value, state.total == 0 and now or state.newest + rule.period
end

return window
