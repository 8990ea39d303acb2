-- For wrk. Arguments: the number of keys, the size of a POST body (0 for GET), then header lines, in which KEY stands
-- for the key. With a file of tokens named in TOKENS, KEY is a token.
local keys, next_key, before, after, prepared = 1, 0, {}, nil, {}

function init(arguments)
  keys = tonumber(arguments[1])
  local size = tonumber(arguments[2])
  local headers = {}
  for i = 3, #arguments do
    local name, value = arguments[i]:match('([^:]+): (.*)')
    headers[name] = value
  end
  local request = wrk.format(size > 0 and 'POST' or 'GET', nil, headers, size > 0 and string.rep('x', size) or nil)
  before, after = request:match('^(.-)KEY(.*)$')
  if os.getenv('TOKENS') then
    for token in io.lines(os.getenv('TOKENS')) do
      prepared[#prepared + 1] = before .. token .. after
    end
  end
end

function request()
  next_key = next_key % keys + 1
  local text = prepared[next_key] or before .. next_key .. after
  if keys <= 10000 and #text < 4096 then
    prepared[next_key] = text
  end
  return text
end
