-- Durable queues: one stream for each key, which one node at a time delivers. A stream's score in the schedule is the
-- time at which it may be taken, so a lease and a pause are the same thing, and a stream that is not due costs nothing.
--
-- KEYS    1 absent    never exists. While the slot migrates, a cluster therefore refuses each call before it starts,
--                     which makes it safe to use tickets that were not declared: they lie in the same slot.
--         2 schedule  sorted set: stream -> when it is due
--         3 heads     sorted set: stream -> when its first entry was accepted
--         4 totals    hash: 'bytes', 'depth:ROUTE', and 'stall:ROUTE' -> 'TIME REASON'
--         5 tails     hash: stream -> the number of its last entry
--         6 dead      stream of dead letters: an entry's fields, then queue and reason
--         7 leases    hash: stream -> 'NODE DUE'. It holds only while DUE is still the stream's score
--         8 outcomes  sorted set: 'BYTES TICKET' -> when the ticket expires
--         9 common    hash: 'outcome-bytes', 'dead-bytes', and 'secret', the id of the one that sealed the latest entry
--        10 stream    entries with ticket, route and request (sealed by the node)
--        11 ticket    hash: state, queue, number, fingerprint, due, the four counts of HISTORY, and outcome (sealed)
--                     or reason
-- ARGV    the operation, then its arguments as its function names them
-- Reply   an array, described at each operation
-- Expiry  a ticket, a day after its outcome or when its room is needed; nothing else ever expires
-- Range   times are milliseconds by Redis's clock
--
-- In format 1 every stream has the consumer group 'nodes', with at most one entry pending. Release 0.1.0 reads by it.

local absent, schedule, heads, totals, tails, dead, leases, outcomes, common, stream, ticket = unpack(KEYS)
local call = redis.call
local GROUP, KEPT = 'nodes', 86400000
local HISTORY = { 'attempts', 'retries', 'unanswered', 'conflicts' }
local ENTRY_OVERHEAD, STREAM_OVERHEAD = 512, 5120 -- what Redis holds beside a request, roughly
local ALLOCATOR_WASTE = 1.25

local time = call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function whole(number)
  return string.format('%d', number)
end

local function accepted_at(id)
  return tonumber(id:match('%d+'))
end

-- Returns id, ticket, route, request.
local function parts(entry)
  return entry[1], entry[2][2], entry[2][4], entry[2][6]
end

-- At maxmemory, only a script's first write can be refused, and DEL never is. So a full Redis can still be drained.
local function write_even_if_full()
  call('DEL', absent)
end

local function count(route, entries, bytes)
  if call('HINCRBY', totals, 'depth:' .. route, entries) == 0 then
    call('HDEL', totals, 'depth:' .. route, 'stall:' .. route)
  end
  call('HINCRBY', totals, 'bytes', whole(bytes))
end

local function queued_bytes()
  return tonumber(call('HGET', totals, 'bytes') or 0)
end

local function keep_outcome(bytes)
  if call('ZADD', outcomes, whole(now + KEPT), whole(bytes) .. ' ' .. ticket) == 1 then
    call('HINCRBY', common, 'outcome-bytes', whole(bytes))
  end
end

-- Stops counting an outcome. Returns its ticket, and the bytes of all the others.
local function forget_outcome(member)
  local bytes, its_ticket = member:match('^(%d+) (.*)$')
  call('ZREM', outcomes, member)
  return its_ticket, call('HINCRBY', common, 'outcome-bytes', '-' .. bytes)
end

-- Drops the oldest outcomes until the rest fit in so many bytes.
local function shrink_outcomes(room)
  local used = tonumber(call('HGET', common, 'outcome-bytes') or 0)
  while used > room do
    local oldest, its_ticket = call('ZRANGE', outcomes, 0, 0)[1], nil
    if not oldest then
      return
    end
    its_ticket, used = forget_outcome(oldest)
    if call('HGET', its_ticket, 'state') ~= 'queued' then
      call('DEL', its_ticket)
    end
  end
end

-- Whether a backlog was sealed with a secret that is not among those given.
local function lacks_secret(secrets)
  local secret = call('HGET', common, 'secret')
  return secret and not secrets:find(secret, 1, true)
end

local function is_foreign(secrets)
  return lacks_secret(secrets) and call('EXISTS', heads) == 1
end

local function append(route, request, length, bytes)
  local id = call('XADD', stream, '*', 'ticket', ticket, 'route', route, 'request', request)
  if length == 0 then
    call('XGROUP', 'CREATE', stream, GROUP, '0')
    call('ZADD', schedule, whole(now), stream)
    call('ZADD', heads, whole(accepted_at(id)), stream)
  end
  count(route, 1, bytes + (length == 0 and STREAM_OVERHEAD or 0))
  call('HSET', ticket, 'state', 'queued', 'queue', stream, 'number', call('HINCRBY', tails, stream, 1), 'attempts', 0)
end

local function forget_stream()
  call('DEL', stream)
  call('ZREM', schedule, stream)
  call('ZREM', heads, stream)
  call('HDEL', tails, stream)
  call('HDEL', leases, stream)
end

local function remove(entry, freed_bytes)
  local id, its_ticket, route = parts(entry)
  call('XACK', stream, GROUP, id)
  call('XDEL', stream, id)
  call('HDEL', its_ticket, 'due', unpack(HISTORY))
  call('PEXPIRE', its_ticket, KEPT)
  local first = call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
  count(route, -1, -freed_bytes - (first and 0 or STREAM_OVERHEAD))
  if first then
    call('ZADD', heads, whole(accepted_at(first[1])), stream)
  else
    forget_stream()
  end
end

local function make_dead_letter(entry, reason)
  local _, its_ticket, route, request = parts(entry)
  call('XADD', dead, '*', 'ticket', its_ticket, 'route', route, 'request', request, 'queue', stream, 'reason', reason)
  call('HSET', its_ticket, 'state', 'failed', 'reason', reason)
  call('HINCRBY', common, 'dead-bytes', #request + ENTRY_OVERHEAD)
  remove(entry, 0)
end

local function holds_lease(node)
  local due = call('ZSCORE', schedule, stream)
  return due and call('HGET', leases, stream) == node .. ' ' .. whole(tonumber(due))
end

local function set_lease(node, millis)
  write_even_if_full()
  call('ZADD', schedule, whole(now + millis), stream)
  call('HSET', leases, stream, node .. ' ' .. whole(now + millis))
end

-- The entry, unless another node has finished it or a stream of the same name has replaced its own.
local function still_queued(id)
  local entry = call('XRANGE', stream, id, id)[1]
  return entry and entry[2][2] == ticket and entry
end

local operations = {}

-- `secrets` has the ids of the node's secrets, first that of the one that seals.
-- Reply: 'added', 'repeated', 'conflict', 'key-full', 'all-full' or 'other-secret'; then the entries that were ahead.
function operations.add(route, request, fingerprint, max_entries, max_bytes, secrets)
  local length, bytes = call('XLEN', stream), #request + ENTRY_OVERHEAD
  local room = max_bytes - queued_bytes() - bytes - (length == 0 and STREAM_OVERHEAD or 0)
  if call('EXISTS', ticket) == 1 then
    if (call('HGET', ticket, 'fingerprint') or fingerprint) ~= fingerprint then
      return { 'conflict', length }
    end
    call('HSET', ticket, 'fingerprint', fingerprint) -- a write, so that the node's WAIT covers the first request too
    return { 'repeated', length }
  elseif is_foreign(secrets) then
    return { 'other-secret', length }
  elseif length >= tonumber(max_entries) then
    return { 'key-full', length }
  elseif room < 0 then
    return { 'all-full', length }
  end
  shrink_outcomes(room)
  append(route, request, length, bytes)
  call('HSET', ticket, 'fingerprint', fingerprint)
  call('HSET', common, 'secret', secrets:match('%S+'))
  return { 'added', length }
end

-- Reply: the stream's length, and 1 if the ticket is known.
function operations.backlog()
  return { call('XLEN', stream), call('EXISTS', ticket) }
end

-- Reply: state, the entries ahead, and outcome or reason; or empty.
function operations.status()
  local state, queue, number, outcome, reason = unpack(call('HMGET', ticket, 'state', 'queue', 'number', 'outcome', 'reason'))
  if not state then
    return {}
  end
  local tail = state == 'queued' and call('HGET', tails, queue)
  return { state, tail and math.max(0, call('XLEN', queue) - 1 - (tail - number)) or 0, outcome or reason or '' }
end

-- Reply: the time until the first stream that is not due, or -1; then those that are. Empty if they are another's.
function operations.due(most, secrets)
  for _, expired in ipairs(call('ZRANGEBYSCORE', outcomes, '-inf', whole(now), 'LIMIT', 0, 1000)) do
    forget_outcome(expired)
  end
  if is_foreign(secrets) then
    return {}
  end
  local later = call('ZRANGEBYSCORE', schedule, '(' .. whole(now), '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
  return { later and later - now or -1, unpack(call('ZRANGEBYSCORE', schedule, '-inf', whole(now), 'LIMIT', 0, most)) }
end

-- Reply: 1 if the node now holds the stream's lease, or 0 if another was quicker.
function operations.take(node, lease)
  local due = call('ZSCORE', schedule, stream)
  if not due or tonumber(due) > now then
    return { 0 }
  elseif call('XLEN', stream) == 0 then -- someone has deleted it by hand
    forget_stream()
    return { 0 }
  end
  set_lease(node, lease)
  return { 1 }
end

-- Renews a lease, or ends it with a pause. Reply: empty.
function operations.hold(node, millis)
  if holds_lease(node) then
    set_lease(node, millis)
  end
  return {}
end

-- Gives the node the first entry in a range. The attempt counts as unanswered until the node says otherwise.
-- Reply: 'lease-lost'; 'none'; 'not-due', id, the wait; 'too-large', id, its size; or 'entry', id, ticket, route,
-- request, age and the counts of HISTORY.
function operations.next(node, from, to, max_size)
  if not holds_lease(node) then
    return { 'lease-lost' }
  end
  local entry = call('XRANGE', stream, from, to, 'COUNT', 1)[1]
  if not entry then
    return { 'none' }
  end
  local id, its_ticket, route, request = parts(entry)
  local wait = (call('HGET', its_ticket, 'due') or 0) - now
  if wait > 0 then
    return { 'not-due', id, wait }
  elseif #request > tonumber(max_size) then
    return { 'too-large', id, #request }
  end
  local reply = { 'entry', id, its_ticket, route, request, now - accepted_at(id) }
  for _, number in ipairs(call('HMGET', its_ticket, unpack(HISTORY))) do
    reply[#reply + 1] = tonumber(number or 0)
  end
  write_even_if_full()
  call('HINCRBY', its_ticket, 'unanswered', 1)
  return reply
end

-- The next three need no lease: what has happened to an entry is true whoever holds its stream. Reply: empty.
-- Given a reason, this one makes a dead letter instead, while those take less than half of the room.
function operations.deliver(id, outcome, max_bytes, reason)
  local entry = still_queued(id)
  if entry and reason ~= '' and tonumber(call('HGET', common, 'dead-bytes') or 0) < max_bytes / 2 then
    write_even_if_full()
    make_dead_letter(entry, reason)
  elseif entry then
    call('HDEL', totals, 'stall:' .. entry[2][4]) -- like DEL, never refused
    call('HSET', ticket, 'state', 'delivered', 'outcome', outcome)
    remove(entry, #entry[2][6] + ENTRY_OVERHEAD)
    keep_outcome(#outcome * ALLOCATOR_WASTE + 2 * ENTRY_OVERHEAD)
    shrink_outcomes(max_bytes - queued_bytes())
  end
  return {}
end

-- A reason that is not empty is shown to operators. The counts of HISTORY follow it.
function operations.postpone(id, millis, reason, ...)
  local entry = still_queued(id)
  if entry then
    write_even_if_full()
    call('HSET', ticket, 'due', whole(now + millis))
    for i, number in ipairs({ ... }) do
      call('HSET', ticket, HISTORY[i], number)
    end
    if reason ~= '' then
      call('HSET', totals, 'stall:' .. entry[2][4], whole(now + millis) .. ' ' .. reason)
    end
  end
  return {}
end

function operations.fail(id, reason)
  local entry = still_queued(id)
  if entry then
    write_even_if_full()
    make_dead_letter(entry, reason)
  end
  return {}
end

-- Reply: the time, and every stream.
function operations.streams()
  return { now, call('ZRANGE', heads, 0, -1) }
end

-- Makes dead letters of a route's entries in a range, stopping after about 256 KB.
-- Reply: how many, and where to go on, which is empty at the end.
function operations.fail_route(route, from, to, reason)
  local failed, bytes = 0, 0
  write_even_if_full()
  while bytes < 262144 do
    local entry = call('XRANGE', stream, from, to, 'COUNT', 1)[1]
    if not entry then
      return { failed, '' }
    elseif entry[2][4] == route then
      make_dead_letter(entry, reason)
      failed = failed + 1
    end
    from, bytes = '(' .. entry[1], bytes + #entry[2][6] + ENTRY_OVERHEAD
  end
  return { failed, from }
end

-- Reply: the age of the oldest entry, the dead letters, the time, the totals as fields and values, the outcomes' bytes.
function operations.totals()
  local oldest = call('ZRANGE', heads, 0, 0, 'WITHSCORES')[2]
  local outcome_bytes = tonumber(call('HGET', common, 'outcome-bytes') or 0)
  return { oldest and now - oldest or 0, call('XLEN', dead), now, call('HGETALL', totals), outcome_bytes }
end

-- Reply: for each letter from the given id on, { id, ticket, route, queue, reason }.
function operations.letters(from, most)
  local letters = {}
  for i, entry in ipairs(call('XRANGE', dead, from, '+', 'COUNT', most)) do
    letters[i] = { entry[1], entry[2][2], entry[2][4], entry[2][8], entry[2][10] }
  end
  return letters
end

-- Puts a dead letter at the end of its queue again, or drops it. Reply: 1 if done, 0 if there is none, or 2 if
-- the node lacks the secret, when a retry would make it take the backlog for another deployment's.
function operations.settle_letter(id, action, secrets)
  local entry = call('XRANGE', dead, id, id)[1]
  if not entry then
    return { 0 }
  elseif action == 'retry' and lacks_secret(secrets) then
    return { 2 }
  end
  local _, _, route, request = parts(entry)
  call('XDEL', dead, id) -- like DEL, never refused
  -- Release 0.1.0 does not keep this sum.
  if call('HINCRBY', common, 'dead-bytes', whole(-#request - ENTRY_OVERHEAD)) < 0 or call('XLEN', dead) == 0 then
    call('HDEL', common, 'dead-bytes')
  end
  if action == 'retry' then
    append(route, request, call('XLEN', stream), 0)
    call('PERSIST', ticket)
    call('HDEL', ticket, 'reason')
  else
    call('HINCRBY', totals, 'bytes', whole(-#request - ENTRY_OVERHEAD))
    keep_outcome(ENTRY_OVERHEAD)
  end
  return { 1 }
end

return operations[ARGV[1]](unpack(ARGV, 2))
