-- Durable queues: one stream for each key, whose first entry is delivered by one node at a time. The consumer group
-- says which node that is, and the schedule says until when: a stream's score is the time at which it may be taken,
-- so a lease and a back-off are the same thing, and a stream that is not due costs nothing.
--
-- KEYS    1 schedule  sorted set: stream -> when it is due
--         2 heads     sorted set: stream -> when its first entry was accepted
--         3 totals    hash: 'bytes', 'depth:ROUTE', and 'stall:ROUTE' -> 'TIME REASON'
--         4 tails     hash: stream -> the number of its last entry
--         5 dead      stream of dead letters: an entry's fields, then queue and reason
--         6 stream    entries with ticket, route and request (sealed by the node)
--         7 ticket    hash: state, queue, number, attempts, outcome (sealed) or reason
-- ARGV    the operation, then its arguments as its function names them
-- Reply   an array, described at each operation
-- Expiry  a ticket, a day after its outcome; nothing else ever expires
-- Range   times are milliseconds by Redis's clock

local schedule, heads, totals, tails, dead, stream, ticket = unpack(KEYS)
local call = redis.call
local GROUP, KEPT = 'nodes', 86400000
local ENTRY_OVERHEAD, STREAM_OVERHEAD = 512, 5120 -- what Redis holds beside a request, roughly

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

local function count(route, entries, bytes)
  if call('HINCRBY', totals, 'depth:' .. route, entries) == 0 then
    call('HDEL', totals, 'depth:' .. route, 'stall:' .. route)
  end
  call('HINCRBY', totals, 'bytes', whole(bytes))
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

local function is_mine(node)
  local pending = call('EXISTS', stream) == 1 and call('XPENDING', stream, GROUP, '-', '+', 1)[1]
  return pending and pending[2] == node
end

-- Reply: id, ticket, route, request, age.
local function lend(entry, lease)
  call('ZADD', schedule, whole(now + lease), stream)
  local id, own_ticket, route, request = parts(entry)
  return { id, own_ticket, route, request, now - accepted_at(id) }
end

local function read_next(node)
  local reply = call('XREADGROUP', 'GROUP', GROUP, node, 'COUNT', 1, 'STREAMS', stream, '>')
  return reply and reply[1][2][1]
end

-- Removes the first entry, and lends the next one to the same node.
local function advance(entry, node, lease, freed_bytes)
  local id, _, route = parts(entry)
  call('XACK', stream, GROUP, id)
  call('XDEL', stream, id)
  call('PEXPIRE', ticket, KEPT)
  local following = read_next(node)
  count(route, -1, -freed_bytes - (following and 0 or STREAM_OVERHEAD))
  if following then
    call('ZADD', heads, whole(accepted_at(following[1])), stream)
    return lend(following, lease)
  end
  call('DEL', stream)
  call('ZREM', schedule, stream)
  call('ZREM', heads, stream)
  call('HDEL', tails, stream)
  return {}
end

local function bury(entry, node, lease, reason)
  local _, _, route, request = parts(entry)
  call('XADD', dead, '*', 'ticket', ticket, 'route', route, 'request', request, 'queue', stream, 'reason', reason)
  call('HSET', ticket, 'state', 'failed', 'reason', reason)
  return advance(entry, node, lease, 0)
end

-- The entry, unless another node has finished it or a stream of the same name has replaced its own.
local function still_queued(id)
  local entry = call('XRANGE', stream, id, id)[1]
  return entry and entry[2][2] == ticket and entry
end

local operations = {}

-- Reply: 'added', 'repeated', 'key-full' or 'all-full'; then the entries that were ahead.
function operations.add(route, request, max_entries, max_bytes)
  local length, bytes = call('XLEN', stream), #request + ENTRY_OVERHEAD
  if call('EXISTS', ticket) == 1 then
    return { 'repeated', length }
  elseif length >= tonumber(max_entries) then
    return { 'key-full', length }
  elseif (call('HGET', totals, 'bytes') or 0) + bytes + (length == 0 and STREAM_OVERHEAD or 0) > tonumber(max_bytes) then
    return { 'all-full', length }
  end
  append(route, request, length, bytes)
  return { 'added', length }
end

-- Reply: the stream's length, and 1 if the ticket is known.
function operations.backlog()
  return { call('XLEN', stream), call('EXISTS', ticket) }
end

-- Reply: state, queue, outcome or reason, and the entries ahead if the stream given is the ticket's own.
function operations.status()
  local state, queue, number, outcome, reason = unpack(call('HMGET', ticket, 'state', 'queue', 'number', 'outcome', 'reason'))
  if not state then
    return {}
  end
  local tail = state == 'queued' and queue == stream and call('HGET', tails, stream)
  return { state, queue, outcome or reason or '', tail and call('XLEN', stream) - 1 - (tail - number) or 0 }
end

-- Reply: the time until the first stream that is not due, or -1; then those that are.
function operations.due(most)
  local later = call('ZRANGEBYSCORE', schedule, '(' .. whole(now), '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
  return { later and later - now or -1, unpack(call('ZRANGEBYSCORE', schedule, '-inf', whole(now), 'LIMIT', 0, most)) }
end

-- Reply: as lend, or empty if another node was quicker.
function operations.take(node, lease)
  local due = call('ZSCORE', schedule, stream)
  if not due or tonumber(due) > now then
    return {}
  end
  local entry = call('EXISTS', stream) == 1
    and (call('XAUTOCLAIM', stream, GROUP, node, 0, '0', 'COUNT', 1)[2][1] or read_next(node))
  if not entry then -- someone has deleted the stream by hand
    call('ZREM', schedule, stream)
    call('ZREM', heads, stream)
    return {}
  end
  return lend(entry, lease)
end

-- Renews a lease, or puts the stream aside, with the reason if it is one for an operator. Reply: empty.
function operations.hold(node, millis, route, reason)
  if is_mine(node) then
    call('ZADD', schedule, whole(now + millis), stream)
    if reason ~= '' then
      call('HSET', totals, 'stall:' .. route, whole(now) .. ' ' .. reason)
    end
  end
  return {}
end

-- The reply of the next two is as lend, or empty if this node has nothing more to do on the stream.
function operations.deliver(node, lease, id, outcome)
  local entry = is_mine(node) and still_queued(id)
  if not entry then
    return {}
  end
  call('HSET', ticket, 'state', 'delivered', 'outcome', outcome)
  return advance(entry, node, lease, #entry[2][6] + ENTRY_OVERHEAD)
end

function operations.fail(node, lease, id, reason, max_attempts, first_pause)
  local entry = is_mine(node) and still_queued(id)
  if not entry then
    return {}
  end
  local attempts = call('HINCRBY', ticket, 'attempts', 1)
  if attempts >= tonumber(max_attempts) then
    return bury(entry, node, lease, reason)
  end
  call('ZADD', schedule, whole(now + first_pause * 2 ^ (attempts - 1)), stream)
  return {}
end

-- Reply: the age of the oldest entry, the dead letters, the time, and the totals as fields and values.
function operations.totals()
  local oldest = call('ZRANGE', heads, 0, 0, 'WITHSCORES')[2]
  return { oldest and now - oldest or 0, call('XLEN', dead), now, call('HGETALL', totals) }
end

-- Reply: for each letter from the given id on, { id, ticket, route, queue, reason }.
function operations.letters(from, most)
  local letters = {}
  for i, entry in ipairs(call('XRANGE', dead, from, '+', 'COUNT', most)) do
    letters[i] = { entry[1], entry[2][2], entry[2][4], entry[2][8], entry[2][10] }
  end
  return letters
end

-- Puts a dead letter at the end of its queue again, or drops it. Reply: 1 if there was one.
function operations.exhume(id, action)
  local entry = call('XRANGE', dead, id, id)[1]
  if not entry then
    return { 0 }
  end
  local _, _, route, request = parts(entry)
  if action == 'retry' then
    append(route, request, call('XLEN', stream), 0)
    call('PERSIST', ticket)
    call('HDEL', ticket, 'reason')
  else
    call('HINCRBY', totals, 'bytes', whole(-#request - ENTRY_OVERHEAD))
  end
  return { call('XDEL', dead, id) }
end

return operations[ARGV[1]](unpack(ARGV, 2))
