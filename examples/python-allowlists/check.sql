SELECT account, array_join(networks, ' ') AS networks FROM allowlists ORDER BY account;
