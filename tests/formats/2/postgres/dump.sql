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
    created_at bigint NOT NULL,
    client_name text COLLATE pg_catalog."C",
    model text COLLATE pg_catalog."C"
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
    done_at bigint,
    preamble text COLLATE pg_catalog."C",
    screen_lines bigint,
    truncated bigint DEFAULT 0 NOT NULL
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
    remark text COLLATE pg_catalog."C",
    preamble text COLLATE pg_catalog."C",
    preamble_count bigint DEFAULT 0 NOT NULL,
    borrowed bigint DEFAULT 0 NOT NULL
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
CREATE TABLE crewline.panes (
    agent_id bigint NOT NULL,
    device_id bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    label text NOT NULL COLLATE pg_catalog."C",
    locator text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE crewline.pokes (
    id bigint NOT NULL,
    device_id bigint NOT NULL,
    seat_key text NOT NULL COLLATE pg_catalog."C",
    taken bigint NOT NULL,
    result text COLLATE pg_catalog."C",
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
    report_id bigint,
    hold text COLLATE pg_catalog."C",
    routes text COLLATE pg_catalog."C"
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
COPY crewline.agents (id, owner_id, kind, team_id, client, successor_id, unread, last_position, hops, guard, guarded_at, muted, created_at, client_name, model) FROM stdin;
31802216949105	31802216948976	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798282452489	\N	\N
31802216949104	31802216948976	human	\N	\N	\N	1	1	0	\N	\N	0	1798282452489	\N	\N
31802217086362	31802216948976	agent	31802216984768	\N	\N	1	2	0	\N	\N	0	1798282452623	\N	\N
31802217104716	31802216948976	agent	31802217104555	\N	\N	0	0	0	\N	\N	1	1798282452641	\N	\N
31802217383337	31802216948976	agent	31802217383300	custom	\N	0	0	0	\N	\N	0	1798282452913	\N	\N
31802217061711	31802216948976	agent	31802216984768	\N	\N	4	5	0	\N	\N	0	1798282452599	\N	\N
31802217465958	31802216948976	agent	31802216984768	custom	\N	1	1	0	\N	\N	0	1798282452994	\N	\N
\.
COPY crewline.alerts (id, owner_id, kind, agent_id, message_id, due_at) FROM stdin;
\.
COPY crewline.conversations (device_id, client, conversation, agent_id) FROM stdin;
\.
COPY crewline.deliveries (message_id, agent_id, "position", team_id, sender_id, purpose, stage, may_wake, trusted, by_agent, for_label, redelivered, hops, wakes, wake_id, carried_by, route, ending, ending_id, due_at, woken_at, read_at, done_at, preamble, screen_lines, truncated) FROM stdin;
31802217144753	31802217061711	1	31802216984768	31802217086362	question	done	1	0	1	0	0	0	0	\N	\N	\N	answered	31802217174158	\N	\N	1798282452709	1798282452709	\N	\N	0
31802217197719	31802217061711	2	31802216984768	31802217086362	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31802217222501	31802217061711	3	31802216984768	31802217104716	plain	quiet	0	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31802217243882	31802216949104	1	31802216984768	31802217061711	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31802217267333	31802217061711	4	31802216984768	31802216949104	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31802217267333	31802217086362	2	31802216984768	31802216949104	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31802217174158	31802217086362	1	31802216984768	31802217061711	outcome	read	1	1	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	1798282452845	\N	\N	\N	0
31802217447752	31802217061711	5	31802216984768	31802217086362	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	Never edit.\n只读	\N	0
31802218065303	31802217465958	1	31802216984768	31802217061711	question	fresh	1	0	1	0	0	0	0	\N	\N	\N	gone	\N	\N	\N	\N	\N	\N	\N	0
\.
COPY crewline.devices (id, owner_id, created_at) FROM stdin;
4850351581506023872	31802216948976	1798282452524
\.
COPY crewline.format (version) FROM stdin;
2
\.
COPY crewline.mcp_bindings (hash, agent_id, via, held_until) FROM stdin;
\.
COPY crewline.mcp_cancellations (hash, cancelled_at) FROM stdin;
\.
COPY crewline.members (team_id, agent_id, name, name_key, naming, role, remark, preamble, preamble_count, borrowed) FROM stdin;
31802216984768	31802217086362	Böb	böb	chosen	\N	\N	\N	0	0
31802217104555	31802217104716	zoe	zoe	chosen	\N	\N	\N	0	0
31802217383300	31802217383337	dan	dan	chosen	\N	Owns docs	Be brief.	0	0
31802216984768	31802217061711	ann	ann	chosen	reviewer	Owns auth	Never edit.\n只读	1	0
31802216984768	31802217465958	cat	cat	chosen	\N	\N	\N	0	0
\.
COPY crewline.message_grams (message_id, team_id, seq, grams) FROM stdin;
31802217222501	31802217104555	1	{-1399444659,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31802217144753	31802216984768	1	{-1277142132,6250868,6383205,6386728,6648946,6710591,7497076,7502175,7561574,7612457,7631481,7954273,8883688,9300143,15249301,15304589}
31802217174158	31802216984768	2	{-1277142132,6648622,7955827}
31802217197719	31802216984768	3	{-1277142132,61599,1792818,2386031,3303936,5976682,6300776,6844269,6947056,7169376,7302501,10462848,15769510}
31802217222501	31802216984768	4	{-1277142132,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31802217243882	31802216984768	5	{-1277142132,6711662,6841700,6909545,6910824,7235955,7563365}
31802217267333	31802216984768	6	{-1277142132,6648441,6649445,7302757,7502191,7759218,7958382}
31802217447752	31802216984768	7	{-1277142132,6384994,6450277,6644077,6911080,7168620,7369317,7497057,7825780}
31802218065303	31802216984768	8	{-1277142132,6648421,6841714,6909036,7497023,7566441,7628901,7629164}
\.
COPY crewline.messages (id, owner_id, team_id, seq, guest_team_id, guest_seq, thread_id, sender_id, address, question, reply_to, implicit, sent_at, cwd, branch, git_commit, body) FROM stdin;
31802217144753	31802216948976	31802216984768	1	\N	\N	31802217144753	31802217086362	ann	1	\N	0	1798282452680	/src/api	main	0123456789ab	\\xe9878de8af952072657472795f6174282920736166653f
31802217174158	31802216948976	31802216984768	2	\N	\N	31802217144753	31802217061711	Böb	0	31802217144753	0	1798282452709	\N	\N	\N	\\x5965732e
31802217197719	31802216948976	31802216984768	3	\N	\N	31802217197719	31802217086362	@reviewer	0	\N	0	1798282452732	\N	\N	\N	\\x6024484f4d45600d0a1b5b324a00f09fa680
31802217222501	31802216948976	31802216984768	4	31802217104555	1	31802217222501	31802217104716	ann	0	\N	0	1798282452756	\N	\N	\N	\\x46726f6d20616e6f74686572207465616d
31802217243882	31802216948976	31802216984768	5	\N	\N	31802217243882	31802217061711	human	0	\N	0	1798282452777	\N	\N	\N	\\x46696e6973686564
31802217267333	31802216948976	31802216984768	6	\N	\N	31802217267333	31802216949104	all	0	\N	0	1798282452800	\N	\N	\N	\\x546f2065766572796f6e65
31802217447752	31802216948976	31802216984768	7	\N	\N	31802217447752	31802217086362	ann	0	\N	0	1798282452976	\N	\N	\N	\\x57697468206120707265616d626c65
31802218065303	31802216948976	31802216984768	8	\N	\N	31802218065303	31802217061711	cat	1	\N	0	1798282453579	\N	\N	\N	\\x5374696c6c2074686572653f
\.
COPY crewline.owners (id, name, created_at) FROM stdin;
31802216948976	local	1798282452489
\.
COPY crewline.panes (agent_id, device_id, key, label, locator) FROM stdin;
31802217383337	4850351581506023872	pane:22307:36f1cbb6000dcddd	%0	{"pane":{"server":{"program":"tmux","socket":"/tmp/rigyX8BAy/tmux/tmux-0/default"},"server_pid":22306,"id":"%0","root":{"pid":22307,"stamp":3959169529980767709},"tty":"/dev/pts/1"},"has_tools":false}
\.
COPY crewline.pokes (id, device_id, seat_key, taken, result, created_at) FROM stdin;
\.
COPY crewline.probes (id, padding) FROM stdin;
\.
COPY crewline.recent_wakes (agent_id, wake_id, at) FROM stdin;
\.
COPY crewline.retry_keys (agent_id, key, fingerprint, result, created_at) FROM stdin;
31802217086362	first	\\xa9bf9c30b8b1101f9d96adac50feb943	"mwxj3xqw4q"	1798282452732
31802216949104	1a2b1fc9fcb-5736-cea8394d927ed860	\\xdf9a7b8d4dfa7304d12127105047d502	{"team":"room","preambles":[{"agent":"dan","preamble":"Be brief."}]}	1798282452941
31802216949104	1a2b1fc9fdc-573d-3fff9aaf50eea2b4	\\x729e0293d3c55e80d7c4bc07fe2931a8	{"team":"api","preambles":[{"agent":"ann","preamble":"Never edit.\\n只读"}]}	1798282452957
\.
COPY crewline.seats (agent_id, device_id, key, client, locator, conversation, cwd, branch, git_commit, last_asked, state, state_at, alerted, unrestricted, reports_turns, obstacle, turn, turn_open, turn_wake_id, turn_questions, wake_id, wake_at, failures, retry_at, problem, report_id, hold, routes) FROM stdin;
\.
COPY crewline.teams (id, owner_id, name, name_key, device_id, root, last_seq, index_seq, created_at) FROM stdin;
31802217383300	31802216948976	room	room	\N	\N	0	0	1798282452913
31802217104555	31802216948976	web	web	\N	\N	1	1	1798282452641
31802216984768	31802216948976	api	api	4850351581506023872	/tmp/rigyX8BAy/api/.git	8	8	1798282452524
\.
COPY crewline.tokens (hash, owner_id, agent_id, team_id, created_at) FROM stdin;
\\x217b718a5b753f8672153cc5e5697dfccb6b870385f36f0d4b9d812b9cfc2663	31802216948976	\N	\N	1798282452489
\\xb0602046d644f375a8d4fbbf497cf47183f7a4eaac360f21713dfcb4fe2a49a0	31802216948976	31802217061711	31802216984768	1798282452599
\\x2d569a29faee8ad0be3a8cc9a37ba563832326c22cf32ae18d74d266c00daf0f	31802216948976	31802217086362	31802216984768	1798282452623
\\x56afa06b820e608fc84572c1f8da031fec9cbdc3359d6f461a12f07d3faabcd8	31802216948976	31802217104716	31802217104555	1798282452641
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
ALTER TABLE ONLY crewline.panes
    ADD CONSTRAINT panes_device_id_key_key UNIQUE (device_id, key);
ALTER TABLE ONLY crewline.panes
    ADD CONSTRAINT panes_pkey PRIMARY KEY (agent_id);
ALTER TABLE ONLY crewline.pokes
    ADD CONSTRAINT pokes_pkey PRIMARY KEY (id);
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
CREATE INDEX members_of_agent ON crewline.members USING btree (agent_id);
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
ALTER TABLE ONLY crewline.panes
    ADD CONSTRAINT panes_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.panes
    ADD CONSTRAINT panes_device_id_fkey FOREIGN KEY (device_id) REFERENCES crewline.devices(id);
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
