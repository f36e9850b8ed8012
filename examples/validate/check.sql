SELECT 'accepted' AS outcome, iban AS detail, amount FROM payments
UNION ALL
SELECT 'rejected' AS outcome, reason AS detail, NULL AS amount FROM payments_rejected
ORDER BY outcome, detail;
