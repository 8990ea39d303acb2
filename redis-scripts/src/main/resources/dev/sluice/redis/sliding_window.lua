-- Sliding window: a log of non-empty slices. Each leaves one period after its last grant. The newest slice stands
-- apart from the log, because most charges change only that one and Lua copies a string at every change.
--
-- Parameter  the length of a slice
-- Value      '<dddd' (time written, total, and the newest slice), then each older slice, oldest first.
--            A slice is the time of its last grant and its count; a newest count of 0 means that there are none.
--            An older slice is '<dd', or one negative '<d': -(count x 2^40 + time mod 2^40)
-- Mark       the number of the slice charged
-- Expiry     one period after the newest grant
-- Range      totals are exact up to 2^53

local now = ...
local pack, read, floor, concat = struct.pack, struct.unpack, math.floor, table.concat
local HEAD, SPAN, MAX_SHORT_COUNT = '<dddd', 2 ^ 40, 2 ^ 13 - 1

-- Redis hashes every byte of every Lua string, so a long log costs by its length: hence the short form.
local function slice_text(rule, time, count)
  if count <= MAX_SHORT_COUNT and rule.period < SPAN / 2 and time - now < SPAN / 2 then
    return pack('<d', -(count * SPAN + time % SPAN))
  end
  return pack('<dd', time, count)
end

-- Returns the time, the count and the next position. A short slice's time lies within SPAN / 2 of `near`.
local function slice_at(log, position, near)
  local short, after = read('<d', log, position)
  if short >= 0 then
    return read('<dd', log, position)
  end
  local low = -short % SPAN
  return near + (low - near + SPAN / 2) % SPAN - SPAN / 2, (-short - low) / SPAN, after
end

-- Passes each slice through `change`, and drops those that it empties. For the rare steps, which can afford it.
local function rewrite(state, rule, near, change)
  local log, position, kept = state.log .. pack('<dd', state.newest, state.newest_count), state.first, {}
  state.total, state.newest, state.newest_count = 0, now, 0
  while position < #log do
    local time, count
    time, count, position = slice_at(log, position, near)
    time, count = change(time, count)
    if count > 0 then
      kept[#kept + 1] = slice_text(rule, time, count)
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
    local time, count, after = slice_at(value, first, written)
    if time + rule.period > now then
      break
    end
    total, first = total - count, after
  end
  local state = { total = total, newest = newest, newest_count = newest_count, log = value, first = first }
  if now < written then
    rewrite(state, rule, written, function(time, count) return time - (written - now), count end)
  end
  return state, now < written
end

function window.wait(state, rule, units)
  local excess, log, position, leaves = state.total + units - rule.count, state.log, state.first, now
  while excess > 0 do
    local time, count = state.newest, excess
    if position < #log then
      time, count, position = slice_at(log, position, now)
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
    state.log, count = state.log .. slice_text(rule, newest, count), 0
  end
  state.newest, state.newest_count, state.total = grant_at, count + rule.cost, state.total + rule.cost
  return slice
end

-- The units go into the slice of their own time, so that they leave when they would have.
function window.take_late(state, rule, granted_at, units)
  if granted_at + rule.period <= now then
    return
  end
  local slice, placed = floor(granted_at / rule.parameter), false
  rewrite(state, rule, now, function(time, count)
    if count > 0 and not placed and floor(time / rule.parameter) == slice then
      placed = true
      return math.max(time, granted_at), count + units
    end
    return time, count
  end)
  if placed then
    return
  end
  state.total = state.total + units
  if state.newest_count == 0 or granted_at > state.newest then -- they become the newest, and the newest goes in the log
    granted_at, units, state.newest, state.newest_count = state.newest, state.newest_count, granted_at, units
  end
  local log, position = state.log, 1
  while position < #log do
    local time, _, after = slice_at(log, position, now)
    if time > granted_at then
      break
    end
    position = after
  end
  if units > 0 then
    state.log = log:sub(1, position - 1) .. slice_text(rule, granted_at, units) .. log:sub(position)
  end
end

function window.give_back(state, rule, _, _, slice)
  local owed = rule.cost
  rewrite(state, rule, now, function(time, count)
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
