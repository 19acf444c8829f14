-- The console reads a schedule's recent ticks, and the name of a client that may be gone.
CREATE INDEX events_of_schedule ON events (subject, seq) WHERE kind = 'schedule';
CREATE INDEX events_of_client ON events (subject, seq) WHERE kind = 'client';
