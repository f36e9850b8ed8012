AUTO CDC INTO bookings FROM bronze.events
KEYS (booking)
APPLY AS DELETE WHEN action = 'cancel'
SEQUENCE BY version
COLUMNS * EXCEPT (action)
STORED AS SCD TYPE 1
