-- Token and leaky buckets. One unit raises the level by the period, and each microsecond lowers it by the count.
-- A level above the brim (capacity x period) stands for reservations or debt.
--
-- Parameter  none
-- Value      '<I7I5' (time written, level), which fits Redis's smallest string; '<I7d' for a level of 2^40 or more
-- Mark       the level after the charge
-- Expiry     when the level reaches 0
-- Range      levels are exact up to 2^53; above that, a step rounds by less than a microsecond of refill

local now = ...
local pack, read, floor, ceil, max = struct.pack, struct.unpack, math.floor, math.ceil, math.max
local HORIZON = 3e15

local function whole_micros(micros)
  return micros <= 0 and 0 or micros > HORIZON and HORIZON or ceil(micros)
end

local bucket = {}

function bucket.open(value, rule)
  if not value then
    return { level = 0 }
  end
  local written, level = read(#value == 12 and '<I7I5' or '<I7d', value)
  if now > written then
    level = level - (now - written) * rule.count
  end
  return { level = level > 0 and level or 0 }, now < written
end

function bucket.wait(state, rule, units)
  return whole_micros((state.level + units * rule.period - rule.capacity * rule.period) / rule.count)
end

function bucket.remaining(state, rule)
  local room = rule.capacity * rule.period - state.level
  return room > 0 and floor(room / rule.period) or 0
end

function bucket.take(state, rule)
  state.level = state.level + rule.cost * rule.period
  return state.level
end

-- What has not drained since, and no further than the brim: an outage must leave no debt.
function bucket.take_late(state, rule, granted_at, units)
  local left = floor(max(0, units * rule.period - (now - granted_at) * rule.count))
  state.level = max(state.level, math.min(state.level + left, rule.capacity * rule.period))
end

function bucket.give_back(state, rule, charged_at, wait, level_after)
  local price, refund = rule.cost * rule.period, 0
  if charged_at + wait > now then -- of the reservations, only the last can be withdrawn
    local level_if_last = level_after - (now - charged_at) * rule.count
    refund = state.level < level_if_last + rule.period / 2 and price or 0
  elseif state.level <= rule.capacity * rule.period then -- what has drained since may have been this very charge
    refund = max(0, price - (now - (charged_at + wait) + math.min(1, wait)) * rule.count)
  end
  state.level = max(0, state.level - refund)
end

function bucket.close(state, rule)
  local level = state.level
  return pack(level < 2 ^ 40 and '<I7I5' or '<I7d', now, level), now + whole_micros(level / rule.count)
end

return bucket
