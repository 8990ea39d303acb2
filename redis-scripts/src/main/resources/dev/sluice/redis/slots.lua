-- Concurrency: one lease for each node, with the number of slots that the node holds. A node releases and renews by
-- stating that number, so a lost call or a restart of Redis is put right by the next one.
--
-- Parameter  the length of a lease
-- Value      '<B' (1 if a request is waiting), then '<dddd' for each node (id, held, time renewed, lease)
-- Mark       none
-- Expiry     when the last lease ends
-- Range      node ids are below 2^53

local now, node = ...
local pack, read, min, max = struct.pack, struct.unpack, math.min, math.max
local LEASE, SIZE = '<dddd', 32

local slots = {}

function slots.open(value, rule)
  local state = {
    awaited = false, mine = 0, renewed = now, theirs = 0, their_leases = '', first_end = now + rule.parameter,
    last_end = now,
  }
  local clock_stepped_back = false
  if value then
    state.awaited = value:byte() == 1
    for position = 2, #value, SIZE do
      local id, held, renewed, lease = read(LEASE, value, position)
      if renewed > now then
        renewed, clock_stepped_back = now, true
      end
      local ends = renewed + lease
      if ends > now and id == node then
        state.mine, state.renewed = held, renewed
      elseif ends > now then
        state.theirs = state.theirs + held
        state.their_leases = state.their_leases .. pack(LEASE, id, held, renewed, lease)
        state.first_end, state.last_end = min(state.first_end, ends), max(state.last_end, ends)
      end
    end
  end
  return state, clock_stepped_back
end

-- When full: the time until a dead node's slots could return, which nobody would announce.
function slots.wait(state, rule, units)
  return state.mine + state.theirs + units <= rule.count and 0 or state.first_end - now
end

function slots.remaining(state, rule)
  return max(0, rule.count - state.mine - state.theirs)
end

function slots.take(state)
  state.mine, state.renewed = state.mine + 1, now
  return 0
end

-- Slots cannot be reserved; a waiter asks to be told instead. Returns whether that is news.
function slots.await(state)
  local news = not state.awaited
  state.awaited = true
  return news
end

-- Returns whether waiters must be told.
function slots.hold(state, rule, held)
  state.mine, state.renewed = held, now
  local tell = state.awaited and slots.remaining(state, rule) > 0
  state.awaited = state.awaited and not tell
  return tell
end

function slots.close(state, rule)
  local value = (state.awaited and '\1' or '\0') .. state.their_leases
  if state.mine == 0 then
    return value, state.last_end
  end
  value = value .. pack(LEASE, node, state.mine, state.renewed, rule.parameter)
  return value, max(state.last_end, state.renewed + rule.parameter)
end

return slots
