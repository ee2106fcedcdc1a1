CREATE TABLE public.holdfast_events (
    key bytea NOT NULL,
    sequence bigint NOT NULL,
    data bytea NOT NULL,
    checksum bigint NOT NULL,
    tags bytea NOT NULL
);
CREATE TABLE public.holdfast_heads (
    key bytea NOT NULL,
    sequence bigint NOT NULL
);
CREATE TABLE public.holdfast_schema (
    version bigint NOT NULL
);
CREATE TABLE public.holdfast_snapshots (
    key bytea NOT NULL,
    sequence bigint NOT NULL,
    data bytea NOT NULL,
    checksum bigint NOT NULL
);
INSERT INTO public.holdfast_events VALUES ('\x776f726473', 3, '\x6866313a737472696e670a7468726565', 1482840079, '\x6f64640a6c617374');
INSERT INTO public.holdfast_heads VALUES ('\x776f726473', 3);
INSERT INTO public.holdfast_schema VALUES (1);
INSERT INTO public.holdfast_snapshots VALUES ('\x776f726473', 2, '\x6866313a737472696e670a6f6e652074776f20', 382217747);
ALTER TABLE ONLY public.holdfast_events
    ADD CONSTRAINT holdfast_events_pkey PRIMARY KEY (key, sequence);
ALTER TABLE ONLY public.holdfast_heads
    ADD CONSTRAINT holdfast_heads_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.holdfast_schema
    ADD CONSTRAINT holdfast_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.holdfast_snapshots
    ADD CONSTRAINT holdfast_snapshots_pkey PRIMARY KEY (key, sequence);
