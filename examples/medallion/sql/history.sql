AUTO CDC INTO booking_history FROM bronze.events
KEYS (booking)
APPLY AS DELETE WHEN action = 'cancel'
SEQUENCE BY version
COLUMNS * EXCEPT (action, version)
STORED AS SCD TYPE 2
