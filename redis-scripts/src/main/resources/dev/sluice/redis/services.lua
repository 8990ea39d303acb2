-- Renews one process's entry in the list of the Java API's processes, and drops the entries that have lapsed.
--
-- KEYS[1]  the list
-- ARGV[1]  the process's id, 8 bytes
-- ARGV[2]  the limits that it uses, 4 bytes each
-- Value    '>c8dI4' for each process (id, the second in which it lapses, the length of its limits), then its limits
-- Expiry   one lease after the last renewal
-- Range    times are seconds since the epoch

local HEAD, LEASE_SECONDS = '>c8dI4', 5

local now = tonumber(redis.call('TIME')[1])
local list, position = redis.call('MGET', KEYS[1])[1] or '', 1
local kept = { struct.pack(HEAD, ARGV[1], now + LEASE_SECONDS, #ARGV[2]) .. ARGV[2] }
while position <= #list do
  local id, lapses, length, limits = struct.unpack(HEAD, list, position)
  if id ~= ARGV[1] and lapses > now then
    kept[#kept + 1] = list:sub(position, limits + length - 1)
  end
  position = limits + length
end
redis.call('SET', KEYS[1], table.concat(kept), 'EX', LEASE_SECONDS)
