-- Fixed window: the units used in the latest window charged. While a later window is reserved, earlier ones are full.
--
-- Parameter  none. Days, weeks and months come with a calendar: '<d' boundaries around the present, in order
-- Value      '<I7I5' (time written, used) for the window that holds that time, which fits Redis's smallest string;
--            for any other window '<dd' (opens, ends) follows
-- Mark       the end of the window charged
-- Expiry     the end of the window
-- Range      used stops at 2^40 - 1, which is above every count

local now = ...
local pack, read, floor, min, max = struct.pack, struct.unpack, math.floor, math.min, math.max
local MAX_USED = 2 ^ 40 - 1

local function window_end(rule, time)
  local calendar = rule.calendar
  if calendar == '' then
    return (floor(time / rule.period) + 1) * rule.period
  end
  for position = 1, #calendar, 8 do
    local boundary = read('<d', calendar, position)
    if boundary > time then
      return boundary
    end
  end
  return time + rule.period
end

local window = {}

function window.open(value, rule)
  local written, used, opens, ends = now, 0, now, now
  if value then
    written, used = read('<I7I5', value)
    if #value > 12 then
      opens, ends = read('<dd', value, 13)
    else
      opens, ends = written, window_end(rule, written)
    end
  end
  if now >= ends then
    used, opens, ends = 0, now, window_end(rule, now)
  elseif now < written and opens > written then
    opens, ends = opens - (written - now), ends - (written - now)
  elseif now < written then -- the count is kept, but for one period at most
    opens, ends = now, min(ends, max(window_end(rule, now), now + rule.period))
  end
  return { used = used, opens = opens, ends = ends }, now < written
end

function window.wait(state, rule, units)
  return state.used + units <= rule.count and max(0, state.opens - now) or state.ends - now
end

function window.remaining(state, rule)
  return state.opens > now and 0 or max(0, rule.count - state.used)
end

function window.take(state, rule, wait)
  if now + wait >= state.ends then
    state.used, state.opens, state.ends = 0, state.ends, window_end(rule, state.ends)
  end
  state.used = min(state.used + rule.cost, MAX_USED)
  return state.ends
end

function window.take_late(state, rule, granted_at, units)
  if window_end(rule, granted_at) == state.ends then
    state.used = min(state.used + units, MAX_USED)
  end
end

function window.give_back(state, rule, _, _, ends)
  if ends == state.ends then
    state.used = max(0, state.used - rule.cost)
  end
end

function window.close(state, rule)
  local value = pack('<I7I5', now, state.used)
  if state.opens > now or state.ends ~= window_end(rule, now) then
    value = value .. pack('<dd', state.opens, state.ends)
  end
  return value, state.ends
end

return window
