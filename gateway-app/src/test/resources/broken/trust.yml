sluice:
  trusted-headers: [X-Forwarded-Host]
  user.jwt.jwk-set-uri: https://id.example/keys
  decide.enabled: true
