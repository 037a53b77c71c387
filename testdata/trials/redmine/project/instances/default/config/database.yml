production:
  adapter: postgresql
  url: <%= ENV["POSTGRES_URL"] %>
