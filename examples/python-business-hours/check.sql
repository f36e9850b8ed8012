SELECT id, CAST(due AS STRING) AS due FROM deadlines ORDER BY id
