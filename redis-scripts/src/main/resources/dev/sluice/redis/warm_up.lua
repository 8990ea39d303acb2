-- Guava's SmoothWarmingUp curve with a cold factor of 3. WarmUpMeter.java explains the formula.
--
-- Parameter  the warm-up time
-- Value      '<ddd': time written, how long the meter is busy from then, how cold it is (0 to the warm-up time)
-- Mark       how cold it was before the charge
-- Expiry     when it is wholly cold again
-- Range      fractions of a microsecond are kept, so that fast rates are not rounded down

local now = ...
local min, max = math.min, math.max
local HORIZON = 3e15

local function whole_micros(micros)
  return min(math.ceil(micros), HORIZON)
end

local function interval(rule)
  return rule.cost * rule.period / rule.count
end

local function surcharge(rule, cold)
  local above = max(0, cold - rule.parameter / 2)
  return 2 * above * above / rule.parameter
end

local function price(rule, cold)
  return interval(rule) + (surcharge(rule, cold) - surcharge(rule, cold - interval(rule)))
end

-- A negative busy time is idle time, which cools.
local function settled(rule, busy, cold)
  return max(0, busy), min(rule.parameter, cold + max(0, -busy))
end

local warm_up = {}

function warm_up.open(value, rule)
  if not value then
    return { busy = 0, cold = rule.parameter }
  end
  local written, busy, cold = struct.unpack('<ddd', value)
  busy, cold = settled(rule, busy - max(0, now - written), cold)
  return { busy = busy, cold = cold }, now < written
end

function warm_up.wait(state)
  return whole_micros(state.busy)
end

function warm_up.remaining(state, rule)
  return state.busy > 0 and 0 or rule.cost
end

function warm_up.take(state, rule)
  local cold = state.cold
  state.busy, state.cold = state.busy + price(rule, cold), max(0, cold - interval(rule))
  return cold
end

function warm_up.give_back(state, rule, charged_at, wait, cold)
  local busy_without = state.busy - price(rule, cold)
  if state.busy > 0 and busy_without < (charged_at + wait - now) + interval(rule) / 2 then -- only the last one
    state.busy, state.cold = settled(rule, busy_without, cold)
  end
end

function warm_up.close(state, rule)
  local value = struct.pack('<ddd', now, state.busy, state.cold)
  return value, now + whole_micros(state.busy + (rule.parameter - state.cold))
end

return warm_up
