server.port: 8081
