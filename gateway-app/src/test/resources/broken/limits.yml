spring.cloud.gateway.server.webflux.routes:
  - id: rate
    uri: http://service
    filters:
      - RateLimit=ten/s
      - RateLimit=10/fortnight
      - RateLimit=1,000/h
  - id: key
    uri: http://service
    predicates:
      - Path=/items/{item}
    filters:
      - RateLimit=1/s,usr
      - RateLimit=1/min,user
      - RateLimit=1/h,header
      - RateLimit=1/day,path-var:itme
      - RateLimit=1/week,bean:tenant
  - id: algorithm
    uri: http://service
    filters:
      - RateLimit=1/s,ip,sliding
      - RateLimit=1/month,ip,token-bucket
      - RateLimit=1/h,,fixed-window
      - RateLimit=1/day,ip,fixed-window,extra
  - id: twice
    uri: http://service
    filters:
      - RateLimit=1/s
      - RateLimit=2/s
