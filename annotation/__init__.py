"""What people do: reader studies, adjudication, pair audits, quality ratings, and reviewing and signing drafts."""
