SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA crewline;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE crewline.agents (
    id bigint NOT NULL,
    owner_id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    team_id bigint,
    client text COLLATE pg_catalog."C",
    successor_id bigint,
    unread bigint DEFAULT 0 NOT NULL,
    last_position bigint DEFAULT 0 NOT NULL,
    hops bigint DEFAULT 0 NOT NULL,
    guard text COLLATE pg_catalog."C",
    guarded_at bigint,
    muted bigint DEFAULT 0 NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE crewline.alerts (
    id bigint NOT NULL,
    owner_id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    agent_id bigint NOT NULL,
    message_id bigint NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE crewline.conversations (
    device_id bigint NOT NULL,
    client text NOT NULL COLLATE pg_catalog."C",
    conversation text NOT NULL COLLATE pg_catalog."C",
    agent_id bigint NOT NULL
);
CREATE TABLE crewline.deliveries (
    message_id bigint NOT NULL,
    agent_id bigint NOT NULL,
    "position" bigint NOT NULL,
    team_id bigint NOT NULL,
    sender_id bigint NOT NULL,
    purpose text NOT NULL COLLATE pg_catalog."C",
    stage text NOT NULL COLLATE pg_catalog."C",
    may_wake bigint NOT NULL,
    trusted bigint NOT NULL,
    by_agent bigint NOT NULL,
    for_label bigint NOT NULL,
    redelivered bigint NOT NULL,
    hops bigint NOT NULL,
    wakes bigint NOT NULL,
    wake_id bigint,
    carried_by bigint,
    route text COLLATE pg_catalog."C",
    ending text COLLATE pg_catalog."C",
    ending_id bigint,
    due_at bigint,
    woken_at bigint,
    read_at bigint,
    done_at bigint
);
CREATE TABLE crewline.devices (
    id bigint NOT NULL,
    owner_id bigint NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE crewline.format (
    version bigint NOT NULL
);
CREATE TABLE crewline.mcp_bindings (
    hash bytea NOT NULL,
    agent_id bigint,
    via bytea,
    held_until bigint NOT NULL
);
CREATE TABLE crewline.mcp_cancellations (
    hash bytea NOT NULL,
    cancelled_at bigint NOT NULL
);
CREATE TABLE crewline.members (
    team_id bigint NOT NULL,
    agent_id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    name_key text NOT NULL COLLATE pg_catalog."C",
    naming text NOT NULL COLLATE pg_catalog."C",
    role text COLLATE pg_catalog."C",
    remark text COLLATE pg_catalog."C"
);
CREATE TABLE crewline.message_grams (
    message_id bigint NOT NULL,
    team_id bigint NOT NULL,
    seq bigint NOT NULL,
    grams integer[] NOT NULL
);
CREATE TABLE crewline.messages (
    id bigint NOT NULL,
    owner_id bigint NOT NULL,
    team_id bigint NOT NULL,
    seq bigint NOT NULL,
    guest_team_id bigint,
    guest_seq bigint,
    thread_id bigint NOT NULL,
    sender_id bigint NOT NULL,
    address text NOT NULL COLLATE pg_catalog."C",
    question bigint NOT NULL,
    reply_to bigint,
    implicit bigint NOT NULL,
    sent_at bigint NOT NULL,
    cwd text COLLATE pg_catalog."C",
    branch text COLLATE pg_catalog."C",
    git_commit text COLLATE pg_catalog."C",
    body bytea NOT NULL
);
CREATE TABLE crewline.owners (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE crewline.probes (
    id bigint NOT NULL,
    padding bytea NOT NULL
);
CREATE TABLE crewline.recent_wakes (
    agent_id bigint NOT NULL,
    wake_id bigint NOT NULL,
    at bigint NOT NULL
);
CREATE TABLE crewline.retry_keys (
    agent_id bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    fingerprint bytea NOT NULL,
    result text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE crewline.seats (
    agent_id bigint NOT NULL,
    device_id bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    client text NOT NULL COLLATE pg_catalog."C",
    locator text NOT NULL COLLATE pg_catalog."C",
    conversation text COLLATE pg_catalog."C",
    cwd text NOT NULL COLLATE pg_catalog."C",
    branch text COLLATE pg_catalog."C",
    git_commit text COLLATE pg_catalog."C",
    last_asked text COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    state_at bigint NOT NULL,
    alerted bigint NOT NULL,
    unrestricted bigint NOT NULL,
    reports_turns bigint NOT NULL,
    obstacle text COLLATE pg_catalog."C",
    turn text COLLATE pg_catalog."C",
    turn_open bigint NOT NULL,
    turn_wake_id bigint,
    turn_questions bigint NOT NULL,
    wake_id bigint,
    wake_at bigint NOT NULL,
    failures bigint NOT NULL,
    retry_at bigint NOT NULL,
    problem text COLLATE pg_catalog."C",
    report_id bigint
);
CREATE TABLE crewline.teams (
    id bigint NOT NULL,
    owner_id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    name_key text NOT NULL COLLATE pg_catalog."C",
    device_id bigint,
    root text COLLATE pg_catalog."C",
    last_seq bigint DEFAULT 0 NOT NULL,
    index_seq bigint DEFAULT 0 NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE crewline.tokens (
    hash bytea NOT NULL,
    owner_id bigint NOT NULL,
    agent_id bigint,
    team_id bigint,
    created_at bigint NOT NULL
);
COPY crewline.agents (id, owner_id, kind, team_id, client, successor_id, unread, last_position, hops, guard, guarded_at, muted, created_at) FROM stdin;
31789356743068	31789356743066	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798269893694
31789356743067	31789356743066	human	\N	\N	\N	1	1	0	\N	\N	0	1798269893694
31789356855549	31789356743066	agent	31789356776698	\N	\N	3	4	0	\N	\N	0	1798269893804
31789356876011	31789356743066	agent	31789356776698	\N	\N	1	2	0	\N	\N	0	1798269893824
31789356894554	31789356743066	agent	31789356894553	\N	\N	0	0	0	\N	\N	1	1798269893842
31789357155578	31789356743066	agent	31789356776698	custom	\N	1	1	0	\N	\N	0	1798269894097
\.
COPY crewline.alerts (id, owner_id, kind, agent_id, message_id, due_at) FROM stdin;
\.
COPY crewline.conversations (device_id, client, conversation, agent_id) FROM stdin;
\.
COPY crewline.deliveries (message_id, agent_id, "position", team_id, sender_id, purpose, stage, may_wake, trusted, by_agent, for_label, redelivered, hops, wakes, wake_id, carried_by, route, ending, ending_id, due_at, woken_at, read_at, done_at) FROM stdin;
31789356936685	31789356855549	1	31789356776698	31789356876011	question	done	1	0	1	0	0	0	0	\N	\N	\N	answered	31789356965204	\N	\N	1798269893911	1798269893911
31789356987716	31789356855549	2	31789356776698	31789356876011	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N
31789357012375	31789356855549	3	31789356776698	31789356894554	plain	quiet	0	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N
31789357037746	31789356743067	1	31789356776698	31789356855549	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N
31789357062459	31789356855549	4	31789356776698	31789356743067	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N
31789357062459	31789356876011	2	31789356776698	31789356743067	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N
31789356965204	31789356876011	1	31789356776698	31789356855549	outcome	read	1	1	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	1798269894053	\N
31789357305147	31789357155578	1	31789356776698	31789356855549	question	fresh	1	0	1	0	0	0	0	\N	\N	\N	gone	\N	\N	\N	\N	\N
\.
COPY crewline.devices (id, owner_id, created_at) FROM stdin;
6115612000583575228	31789356743066	1798269893727
\.
COPY crewline.format (version) FROM stdin;
1
\.
COPY crewline.mcp_bindings (hash, agent_id, via, held_until) FROM stdin;
\.
COPY crewline.mcp_cancellations (hash, cancelled_at) FROM stdin;
\.
COPY crewline.members (team_id, agent_id, name, name_key, naming, role, remark) FROM stdin;
31789356776698	31789356876011	Böb	böb	chosen	\N	\N
31789356894553	31789356894554	zoe	zoe	chosen	\N	\N
31789356776698	31789356855549	ann	ann	chosen	reviewer	Owns auth
31789356776698	31789357155578	cat	cat	chosen	\N	\N
\.
COPY crewline.message_grams (message_id, team_id, seq, grams) FROM stdin;
31789357012375	31789356894553	1	{-840050375,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31789356936685	31789356776698	1	{-719720420,6250868,6383205,6386728,6648946,6710591,7497076,7502175,7561574,7612457,7631481,7954273,8883688,9300143,15249301,15304589}
31789356965204	31789356776698	2	{-719720420,6648622,7955827}
31789356987716	31789356776698	3	{-719720420,61599,1792818,2386031,3303936,5976682,6300776,6844269,6947056,7169376,7302501,10462848,15769510}
31789357012375	31789356776698	4	{-719720420,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31789357037746	31789356776698	5	{-719720420,6711662,6841700,6909545,6910824,7235955,7563365}
31789357062459	31789356776698	6	{-719720420,6648441,6649445,7302757,7502191,7759218,7958382}
31789357305147	31789356776698	7	{-719720420,6648421,6841714,6909036,7497023,7566441,7628901,7629164}
\.
COPY crewline.messages (id, owner_id, team_id, seq, guest_team_id, guest_seq, thread_id, sender_id, address, question, reply_to, implicit, sent_at, cwd, branch, git_commit, body) FROM stdin;
31789356936685	31789356743066	31789356776698	1	\N	\N	31789356936685	31789356876011	ann	1	\N	0	1798269893883	/src/api	main	0123456789ab	\\xe9878de8af952072657472795f6174282920736166653f
31789356965204	31789356743066	31789356776698	2	\N	\N	31789356936685	31789356855549	Böb	0	31789356936685	0	1798269893911	\N	\N	\N	\\x5965732e
31789356987716	31789356743066	31789356776698	3	\N	\N	31789356987716	31789356876011	@reviewer	0	\N	0	1798269893933	\N	\N	\N	\\x6024484f4d45600d0a1b5b324a00f09fa680
31789357012375	31789356743066	31789356776698	4	31789356894553	1	31789357012375	31789356894554	ann	0	\N	0	1798269893957	\N	\N	\N	\\x46726f6d20616e6f74686572207465616d
31789357037746	31789356743066	31789356776698	5	\N	\N	31789357037746	31789356855549	human	0	\N	0	1798269893982	\N	\N	\N	\\x46696e6973686564
31789357062459	31789356743066	31789356776698	6	\N	\N	31789357062459	31789356743067	all	0	\N	0	1798269894006	\N	\N	\N	\\x546f2065766572796f6e65
31789357305147	31789356743066	31789356776698	7	\N	\N	31789357305147	31789356855549	cat	1	\N	0	1798269894243	\N	\N	\N	\\x5374696c6c2074686572653f
\.
COPY crewline.owners (id, name, created_at) FROM stdin;
31789356743066	local	1798269893694
\.
COPY crewline.probes (id, padding) FROM stdin;
\.
COPY crewline.recent_wakes (agent_id, wake_id, at) FROM stdin;
\.
COPY crewline.retry_keys (agent_id, key, fingerprint, result, created_at) FROM stdin;
31789356876011	first	\\xa9bf9c30b8b1101f9d96adac50feb943	"mwx64n9da4"	1798269893933
\.
COPY crewline.seats (agent_id, device_id, key, client, locator, conversation, cwd, branch, git_commit, last_asked, state, state_at, alerted, unrestricted, reports_turns, obstacle, turn, turn_open, turn_wake_id, turn_questions, wake_id, wake_at, failures, retry_at, problem, report_id) FROM stdin;
\.
COPY crewline.teams (id, owner_id, name, name_key, device_id, root, last_seq, index_seq, created_at) FROM stdin;
31789356894553	31789356743066	web	web	\N	\N	1	1	1798269893842
31789356776698	31789356743066	api	api	6115612000583575228	/tmp/rig0f6dgy/api/.git	7	7	1798269893727
\.
COPY crewline.tokens (hash, owner_id, agent_id, team_id, created_at) FROM stdin;
\\xfb4b2c9c278f7bd7b6b38b429f8072d4b05c05576469690c4d17cb84a7d131e6	31789356743066	\N	\N	1798269893694
\\x110c9a5673f190a91f0fa18f3801dce32404279bf1365c1c42d3e3743de28053	31789356743066	31789356855549	31789356776698	1798269893804
\\x64f24ed8f2534266e1498de847b44ad2267b0788d4952a50f1330aa2d9877c32	31789356743066	31789356876011	31789356776698	1798269893824
\\x4d5a8313a9bb40d8862592c0fc4834eae2804c73e64f4ceadfcaace63bd9718b	31789356743066	31789356894554	31789356894553	1798269893842
\.
ALTER TABLE ONLY crewline.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.conversations
    ADD CONSTRAINT conversations_pkey PRIMARY KEY (device_id, client, conversation);
ALTER TABLE ONLY crewline.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (message_id, agent_id);
ALTER TABLE ONLY crewline.devices
    ADD CONSTRAINT devices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.mcp_bindings
    ADD CONSTRAINT mcp_bindings_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY crewline.mcp_cancellations
    ADD CONSTRAINT mcp_cancellations_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY crewline.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (team_id, agent_id);
ALTER TABLE ONLY crewline.members
    ADD CONSTRAINT members_team_id_name_key_key UNIQUE (team_id, name_key);
ALTER TABLE ONLY crewline.message_grams
    ADD CONSTRAINT message_grams_pkey PRIMARY KEY (message_id, team_id);
ALTER TABLE ONLY crewline.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.messages
    ADD CONSTRAINT messages_team_id_seq_key UNIQUE (team_id, seq);
ALTER TABLE ONLY crewline.owners
    ADD CONSTRAINT owners_name_key UNIQUE (name);
ALTER TABLE ONLY crewline.owners
    ADD CONSTRAINT owners_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.probes
    ADD CONSTRAINT probes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.recent_wakes
    ADD CONSTRAINT recent_wakes_pkey PRIMARY KEY (agent_id, wake_id);
ALTER TABLE ONLY crewline.retry_keys
    ADD CONSTRAINT retry_keys_pkey PRIMARY KEY (agent_id, key);
ALTER TABLE ONLY crewline.seats
    ADD CONSTRAINT seats_device_id_key_key UNIQUE (device_id, key);
ALTER TABLE ONLY crewline.seats
    ADD CONSTRAINT seats_pkey PRIMARY KEY (agent_id);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_owner_id_device_id_root_key UNIQUE (owner_id, device_id, root);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_owner_id_name_key_key UNIQUE (owner_id, name_key);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (hash);
CREATE INDEX agents_guarded ON crewline.agents USING btree (id) WHERE (guard IS NOT NULL);
CREATE UNIQUE INDEX agents_of_owner ON crewline.agents USING btree (owner_id, kind) WHERE (kind <> 'agent'::text);
CREATE INDEX alerts_due ON crewline.alerts USING btree (owner_id, due_at);
CREATE INDEX deliveries_asked ON crewline.deliveries USING btree (sender_id) WHERE ((purpose = 'question'::text) AND (ending IS NULL));
CREATE INDEX deliveries_due ON crewline.deliveries USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX deliveries_open ON crewline.deliveries USING btree (agent_id, stage, "position") WHERE (stage <> 'done'::text);
CREATE INDEX mcp_bindings_by_age ON crewline.mcp_bindings USING btree (held_until);
CREATE INDEX mcp_bindings_of_agent ON crewline.mcp_bindings USING btree (agent_id) WHERE (agent_id IS NOT NULL);
CREATE INDEX members_by_name ON crewline.members USING btree (name_key);
CREATE INDEX members_listed ON crewline.members USING btree (team_id, name_key) WHERE (naming <> 'retired'::text);
CREATE INDEX message_grams_held ON crewline.message_grams USING gin (grams) WITH (gin_pending_list_limit='256');
CREATE INDEX messages_in_thread ON crewline.messages USING btree (thread_id) WHERE (reply_to IS NOT NULL);
CREATE INDEX messages_of_guests ON crewline.messages USING btree (guest_team_id, guest_seq) WHERE (guest_team_id IS NOT NULL);
CREATE INDEX retry_keys_by_age ON crewline.retry_keys USING btree (created_at);
CREATE INDEX seats_waiting ON crewline.seats USING btree (state_at) WHERE ((state = 'waiting'::text) AND (alerted = 0));
ALTER TABLE ONLY crewline.agents
    ADD CONSTRAINT agents_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.agents
    ADD CONSTRAINT agents_successor_id_fkey FOREIGN KEY (successor_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.agents
    ADD CONSTRAINT agents_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
ALTER TABLE ONLY crewline.alerts
    ADD CONSTRAINT alerts_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.alerts
    ADD CONSTRAINT alerts_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.conversations
    ADD CONSTRAINT conversations_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.conversations
    ADD CONSTRAINT conversations_device_id_fkey FOREIGN KEY (device_id) REFERENCES crewline.devices(id);
ALTER TABLE ONLY crewline.deliveries
    ADD CONSTRAINT deliveries_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.deliveries
    ADD CONSTRAINT deliveries_message_id_fkey FOREIGN KEY (message_id) REFERENCES crewline.messages(id);
ALTER TABLE ONLY crewline.devices
    ADD CONSTRAINT devices_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.mcp_bindings
    ADD CONSTRAINT mcp_bindings_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.members
    ADD CONSTRAINT members_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.members
    ADD CONSTRAINT members_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
ALTER TABLE ONLY crewline.message_grams
    ADD CONSTRAINT message_grams_message_id_fkey FOREIGN KEY (message_id) REFERENCES crewline.messages(id);
ALTER TABLE ONLY crewline.messages
    ADD CONSTRAINT messages_guest_team_id_fkey FOREIGN KEY (guest_team_id) REFERENCES crewline.teams(id);
ALTER TABLE ONLY crewline.messages
    ADD CONSTRAINT messages_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.messages
    ADD CONSTRAINT messages_sender_id_fkey FOREIGN KEY (sender_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.messages
    ADD CONSTRAINT messages_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
ALTER TABLE ONLY crewline.recent_wakes
    ADD CONSTRAINT recent_wakes_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.retry_keys
    ADD CONSTRAINT retry_keys_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.seats
    ADD CONSTRAINT seats_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.seats
    ADD CONSTRAINT seats_device_id_fkey FOREIGN KEY (device_id) REFERENCES crewline.devices(id);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_device_id_fkey FOREIGN KEY (device_id) REFERENCES crewline.devices(id);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.tokens
    ADD CONSTRAINT tokens_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.tokens
    ADD CONSTRAINT tokens_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.tokens
    ADD CONSTRAINT tokens_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
