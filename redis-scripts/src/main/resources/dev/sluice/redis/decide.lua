-- Runs a batch of steps at one instant. Every key is read once at the start and written at most once at the end, so
-- a request is charged by all of its limits or by none, and an error before the end changes nothing.
--
-- KEYS      the counters, all in one cluster slot
-- ARGV[1]   '<ddd': the time (0 for Redis's own), the node's estimate of it, the node's id
-- ARGV[2]   the steps, each '<BHH' (kind, index in KEYS, index of the rule) and then, by kind:
--             CHARGE, LAST_CHARGE   nothing; LAST_CHARGE ends one request
--             REFUND                '<ddd': the receipt's time, wait and mark
--             HOLD                  '<d': the slots that the node holds
--             LATE                  '<dd': when units were granted without Redis, and how many
-- ARGV[3]   the channel on which freed slots are announced
-- ARGV[4..] the rules, each '<BBdddddd': algorithm, mode, count, period, capacity, cost, longest wait, and a
--           parameter of the algorithm. A calendar's boundaries may follow.
-- Reply     '<dB': the time, and 0 if the estimate was so wrong that nothing was done; then '<Bdddd' for each charge
--           (fits, wait, remaining, reset, mark) and '<d' for each HOLD (remaining)
-- Expiry    in the millisecond after the time that the algorithm names
-- Range     times are microseconds since the epoch, and exact up to 2^53 (the year 2255)
--
-- `algorithms` stands before this file: the other files, each wrapped in a function. They share one interface with
-- the Java meters: open, wait, remaining, take, give_back and close. Windows and buckets add take_late.

local CHARGE, LAST_CHARGE, REFUND, LATE = 1, 2, 3, 5
local ENFORCE, DEBT, RESET = 1, 3, 5 -- between them are SHADOW and PEEK; modes up to DEBT take what fits
local MAX_ESTIMATE_ERROR = 3600e6

local pack, read, format, floor, try = struct.pack, struct.unpack, string.format, math.floor, redis.pcall

-- Redis does not always say which command it refused.
local function call(command, ...)
  local reply = try(command, ...)
  if reply.err then
    error(command .. ' failed: ' .. reply.err, 0)
  end
  return reply
end

local now, estimate, node = read('<ddd', ARGV[1])
if now == 0 then
  local time = call('TIME')
  now = time[1] * 1e6 + time[2]
end

if math.abs(now - estimate) > MAX_ESTIMATE_ERROR then
  return pack('<dB', now, 0) -- the node chose calendar boundaries around the wrong time
end
local replies, reply_count = { pack('<dB', now, 1) }, 1

local rules, loaded = {}, {}
for i = 4, #ARGV do
  local id, mode, count, period, capacity, cost, max_wait, parameter, rest = read('<BBdddddd', ARGV[i])
  loaded[id] = loaded[id] or algorithms[id](now, node)
  rules[i - 3] = {
    algorithm = loaded[id], mode = mode, count = count, period = period, capacity = capacity, cost = cost,
    max_wait = max_wait, parameter = parameter, calendar = ARGV[i]:sub(rest),
  }
end

local stored = call('MGET', unpack(KEYS))
local states, changed_under = {}, {}

local function open(key, rule)
  local state, clock_stepped_back = rule.algorithm.open(stored[key], rule)
  states[key] = state
  if clock_stepped_back then
    changed_under[key] = rule -- noted even for a refusal, so that quota returns from the new time on
  end
  return state
end

-- The charges of the request being read, and whether all of them fit so far.
local charged_keys, charged_rules, waits, fitting, charges, admitted = {}, {}, {}, {}, 0, true

local function check(key, rule, state)
  local algorithm = rule.algorithm
  local wait = rule.mode == DEBT and 0 or algorithm.wait(state, rule, rule.cost)
  local fits = wait == 0 or (wait <= rule.max_wait and not algorithm.await)
  if not fits and rule.mode == ENFORCE then
    admitted = false
    if algorithm.await and rule.max_wait > 0 and algorithm.await(state) then
      changed_under[key] = rule
    end
  end
  charges = charges + 1
  charged_keys[charges], charged_rules[charges], waits[charges], fitting[charges] = key, rule, wait, fits
end

local function settle()
  for i = 1, charges do
    local key, rule, wait, fits = charged_keys[i], charged_rules[i], waits[i], fitting[i]
    local algorithm, state, mark = rule.algorithm, states[key], 0
    if admitted and fits and rule.mode <= DEBT then
      mark = algorithm.take(state, rule, wait)
      changed_under[key] = rule
    end
    local remaining = algorithm.remaining(state, rule)
    local reset = remaining < rule.capacity and algorithm.wait(state, rule, remaining + 1) or 0
    reply_count = reply_count + 1
    replies[reply_count] = pack('<Bdddd', fits and 1 or 0, wait, remaining, reset, mark)
  end
  charges, admitted = 0, true
end

local steps, position, freed = ARGV[2], 1, {}
while position <= #steps do
  local kind, key, rule
  kind, key, rule, position = read('<BHH', steps, position)
  rule = rules[rule]
  if rule.mode == RESET then
    stored[key], states[key], changed_under[key] = false, nil, rule
  end
  local state = states[key] or open(key, rule)
  if kind == CHARGE then
    check(key, rule, state)
  elseif kind == LAST_CHARGE then
    check(key, rule, state)
    settle()
  elseif kind == REFUND then
    local charged_at, wait, mark
    charged_at, wait, mark, position = read('<ddd', steps, position)
    if now >= charged_at then -- after a step back of the clock, the receipt's times no longer match the state's
      rule.algorithm.give_back(state, rule, charged_at, wait, mark)
      changed_under[key] = rule
    end
  elseif kind == LATE then
    local granted_at, units
    granted_at, units, position = read('<dd', steps, position)
    rule.algorithm.take_late(state, rule, math.min(granted_at, now), units)
    changed_under[key] = rule
  else
    local held
    held, position = read('<d', steps, position)
    if rule.algorithm.hold(state, rule, held) then
      freed[#freed + 1] = KEYS[key]
    end
    changed_under[key] = rule
    reply_count = reply_count + 1
    replies[reply_count] = pack('<d', rule.algorithm.remaining(state, rule))
  end
end

-- SET is the only write, so at maxmemory the first one fails the whole call.
local expiries = {} -- most keys under a rule expire together, and formatting is slow
for key, rule in pairs(changed_under) do
  local value, expires_at = rule.algorithm.close(states[key], rule)
  local expiry = expiries[expires_at] or format('%d', floor(expires_at / 1000) + 1)
  expiries[expires_at] = expiry
  call('SET', KEYS[key], value, 'PXAT', expiry)
end
for _, key in ipairs(freed) do
  try('PUBLISH', ARGV[3], key) -- if an ACL forbids it, waiters still ask again within a lease
end
return table.concat(replies)
