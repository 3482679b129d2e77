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
CREATE TABLE crewline.channel_tokens (
    channel_id bigint NOT NULL,
    hash bytea NOT NULL
);
CREATE TABLE crewline.channels (
    id bigint NOT NULL,
    team_id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    coordinator_id bigint NOT NULL,
    last_seq bigint NOT NULL,
    unread bigint NOT NULL,
    kept bigint NOT NULL,
    finished bigint NOT NULL,
    active_at bigint NOT NULL,
    urgent_at bigint,
    urgent_hops bigint NOT NULL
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
CREATE TABLE crewline.task_dependencies (
    task_id bigint NOT NULL,
    needs_id bigint NOT NULL
);
CREATE TABLE crewline.task_details (
    task_id bigint NOT NULL,
    detail bytea NOT NULL
);
CREATE TABLE crewline.task_notes (
    task_id bigint NOT NULL,
    number bigint NOT NULL,
    author_id bigint NOT NULL,
    noted_at bigint NOT NULL,
    text bytea NOT NULL
);
CREATE TABLE crewline.tasks (
    id bigint NOT NULL,
    team_id bigint NOT NULL,
    "position" bigint NOT NULL,
    title text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    author_id bigint NOT NULL,
    assignee_id bigint,
    holder_id bigint,
    trusted bigint NOT NULL,
    pending bigint NOT NULL,
    notes bigint NOT NULL,
    lease bigint NOT NULL,
    lease_ms bigint NOT NULL,
    expires_at bigint,
    updated_at bigint NOT NULL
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
CREATE TABLE crewline.worker_events (
    channel_id bigint NOT NULL,
    seq bigint NOT NULL,
    worker text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    summary text NOT NULL COLLATE pg_catalog."C",
    reported_at bigint NOT NULL,
    unread bigint NOT NULL,
    untold bigint NOT NULL,
    notice_id bigint,
    has_message bigint NOT NULL,
    message bytea
);
CREATE TABLE crewline.workers (
    channel_id bigint NOT NULL,
    name_key text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    declared bigint NOT NULL,
    last_kind text COLLATE pg_catalog."C",
    last_at bigint NOT NULL,
    quiet_since bigint NOT NULL
);
COPY crewline.agents (id, owner_id, kind, team_id, client, successor_id, unread, last_position, hops, guard, guarded_at, muted, created_at, client_name, model) FROM stdin;
31805042891231	31805042891229	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798285212198	\N	\N
31805042891230	31805042891229	human	\N	\N	\N	1	1	0	\N	\N	0	1798285212198	\N	\N
31805043024038	31805042891229	agent	31805042926021	\N	\N	1	2	0	\N	\N	0	1798285212328	\N	\N
31805043049640	31805042891229	agent	31805043049639	\N	\N	0	0	0	\N	\N	1	1798285212353	\N	\N
31805043278057	31805042891229	agent	31805043277971	custom	\N	0	0	0	\N	\N	0	1798285212576	\N	\N
31805043002427	31805042891229	agent	31805042926021	\N	\N	4	5	0	\N	\N	0	1798285212307	\N	\N
31805043555547	31805042891229	agent	31805042926021	custom	\N	1	1	0	\N	\N	0	1798285212847	\N	\N
\.
COPY crewline.alerts (id, owner_id, kind, agent_id, message_id, due_at) FROM stdin;
\.
COPY crewline.channel_tokens (channel_id, hash) FROM stdin;
31805043362955	\\x686861cd33cedc4a165ae2403c03351597b9211d060560d217341b25e88c50c4
\.
COPY crewline.channels (id, team_id, name, coordinator_id, last_seq, unread, kept, finished, active_at, urgent_at, urgent_hops) FROM stdin;
31805043362955	31805043049639	release-af8df0a4	31805043049640	2	1	1	0	1798285212740	\N	0
\.
COPY crewline.conversations (device_id, client, conversation, agent_id) FROM stdin;
\.
COPY crewline.deliveries (message_id, agent_id, "position", team_id, sender_id, purpose, stage, may_wake, trusted, by_agent, for_label, redelivered, hops, wakes, wake_id, carried_by, route, ending, ending_id, due_at, woken_at, read_at, done_at, preamble, screen_lines, truncated) FROM stdin;
31805043081404	31805043002427	1	31805042926021	31805043024038	question	done	1	0	1	0	0	0	0	\N	\N	\N	answered	31805043104034	\N	\N	1798285212406	1798285212406	\N	\N	0
31805043121558	31805043002427	2	31805042926021	31805043024038	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31805043137939	31805043002427	3	31805042926021	31805043049640	plain	quiet	0	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31805043155439	31805042891230	1	31805042926021	31805043002427	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31805043176875	31805043002427	4	31805042926021	31805042891230	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31805043176875	31805043024038	2	31805042926021	31805042891230	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31805043104034	31805043024038	1	31805042926021	31805043002427	outcome	read	1	1	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	1798285212516	\N	\N	\N	0
31805043331409	31805043002427	5	31805042926021	31805043024038	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	Never edit.\n只读	\N	0
31805044010421	31805043555547	1	31805042926021	31805043002427	question	fresh	1	0	1	0	0	0	0	\N	\N	\N	gone	\N	\N	\N	\N	\N	\N	\N	0
\.
COPY crewline.devices (id, owner_id, created_at) FROM stdin;
4198553588502892516	31805042891229	1798285212232
\.
COPY crewline.format (version) FROM stdin;
3
\.
COPY crewline.mcp_bindings (hash, agent_id, via, held_until) FROM stdin;
\.
COPY crewline.mcp_cancellations (hash, cancelled_at) FROM stdin;
\.
COPY crewline.members (team_id, agent_id, name, name_key, naming, role, remark, preamble, preamble_count, borrowed) FROM stdin;
31805042926021	31805043024038	Böb	böb	chosen	\N	\N	\N	0	0
31805043049639	31805043049640	zoe	zoe	chosen	\N	\N	\N	0	0
31805043277971	31805043278057	dan	dan	chosen	\N	Owns docs	Be brief.	0	0
31805042926021	31805043002427	ann	ann	chosen	reviewer	Owns auth	Never edit.\n只读	1	0
31805042926021	31805043555547	cat	cat	chosen	\N	\N	\N	0	0
\.
COPY crewline.message_grams (message_id, team_id, seq, grams) FROM stdin;
31805043137939	31805043049639	1	{-471353855,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31805043081404	31805042926021	1	{-345139877,6250868,6383205,6386728,6648946,6710591,7497076,7502175,7561574,7612457,7631481,7954273,8883688,9300143,15249301,15304589}
31805043104034	31805042926021	2	{-345139877,6648622,7955827}
31805043121558	31805042926021	3	{-345139877,61599,1792818,2386031,3303936,5976682,6300776,6844269,6947056,7169376,7302501,10462848,15769510}
31805043137939	31805042926021	4	{-345139877,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31805043155439	31805042926021	5	{-345139877,6711662,6841700,6909545,6910824,7235955,7563365}
31805043176875	31805042926021	6	{-345139877,6648441,6649445,7302757,7502191,7759218,7958382}
31805043331409	31805042926021	7	{-345139877,6384994,6450277,6644077,6911080,7168620,7369317,7497057,7825780}
31805044010421	31805042926021	8	{-345139877,6648421,6841714,6909036,7497023,7566441,7628901,7629164}
\.
COPY crewline.messages (id, owner_id, team_id, seq, guest_team_id, guest_seq, thread_id, sender_id, address, question, reply_to, implicit, sent_at, cwd, branch, git_commit, body) FROM stdin;
31805043081404	31805042891229	31805042926021	1	\N	\N	31805043081404	31805043024038	ann	1	\N	0	1798285212384	/src/api	main	0123456789ab	\\xe9878de8af952072657472795f6174282920736166653f
31805043104034	31805042891229	31805042926021	2	\N	\N	31805043081404	31805043002427	Böb	0	31805043081404	0	1798285212406	\N	\N	\N	\\x5965732e
31805043121558	31805042891229	31805042926021	3	\N	\N	31805043121558	31805043024038	@reviewer	0	\N	0	1798285212423	\N	\N	\N	\\x6024484f4d45600d0a1b5b324a00f09fa680
31805043137939	31805042891229	31805042926021	4	31805043049639	1	31805043137939	31805043049640	ann	0	\N	0	1798285212439	\N	\N	\N	\\x46726f6d20616e6f74686572207465616d
31805043155439	31805042891229	31805042926021	5	\N	\N	31805043155439	31805043002427	human	0	\N	0	1798285212456	\N	\N	\N	\\x46696e6973686564
31805043176875	31805042891229	31805042926021	6	\N	\N	31805043176875	31805042891230	all	0	\N	0	1798285212477	\N	\N	\N	\\x546f2065766572796f6e65
31805043331409	31805042891229	31805042926021	7	\N	\N	31805043331409	31805043024038	ann	0	\N	0	1798285212628	\N	\N	\N	\\x57697468206120707265616d626c65
31805044010421	31805042891229	31805042926021	8	\N	\N	31805044010421	31805043002427	cat	1	\N	0	1798285213291	\N	\N	\N	\\x5374696c6c2074686572653f
\.
COPY crewline.owners (id, name, created_at) FROM stdin;
31805042891229	local	1798285212198
\.
COPY crewline.panes (agent_id, device_id, key, label, locator) FROM stdin;
31805043278057	4198553588502892516	pane:12624:36f1cbb6001203dc	%0	{"pane":{"server":{"program":"tmux","socket":"/tmp/rigCRGqQ9/tmux/tmux-0/default"},"server_pid":12623,"id":"%0","root":{"pid":12624,"stamp":3959169529981043676},"tty":"/dev/pts/2"},"has_tools":false}
\.
COPY crewline.pokes (id, device_id, seat_key, taken, result, created_at) FROM stdin;
\.
COPY crewline.probes (id, padding) FROM stdin;
\.
COPY crewline.recent_wakes (agent_id, wake_id, at) FROM stdin;
\.
COPY crewline.retry_keys (agent_id, key, fingerprint, result, created_at) FROM stdin;
31805043024038	first	\\xa9bf9c30b8b1101f9d96adac50feb943	"mwxmr4r7cp"	1798285212423
31805042891230	1a2b226bbb7-3169-3f9f21df448c0fe4	\\xdf9a7b8d4dfa7304d12127105047d502	{"team":"room","preambles":[{"agent":"dan","preamble":"Be brief."}]}	1798285212600
31805042891230	1a2b226bbc3-3172-347f65d0c0c16a79	\\x729e0293d3c55e80d7c4bc07fe2931a8	{"team":"api","preambles":[{"agent":"ann","preamble":"Never edit.\\n只读"}]}	1798285212613
\.
COPY crewline.seats (agent_id, device_id, key, client, locator, conversation, cwd, branch, git_commit, last_asked, state, state_at, alerted, unrestricted, reports_turns, obstacle, turn, turn_open, turn_wake_id, turn_questions, wake_id, wake_at, failures, retry_at, problem, report_id, hold, routes) FROM stdin;
\.
COPY crewline.task_dependencies (task_id, needs_id) FROM stdin;
31805043494073	31805043471802
\.
COPY crewline.task_details (task_id, detail) FROM stdin;
31805043471802	\\x610062
\.
COPY crewline.task_notes (task_id, number, author_id, noted_at, text) FROM stdin;
31805043471802	1	31805043002427	1798285212830	\\x4e6f
\.
COPY crewline.tasks (id, team_id, "position", title, status, author_id, assignee_id, holder_id, trusted, pending, notes, lease, lease_ms, expires_at, updated_at) FROM stdin;
31805043494073	31805042926021	2	Second	open	31805043002427	31805043002427	\N	0	1	0	0	0	\N	1798285212787
31805043471802	31805042926021	9223370238569562977	First	failed	31805043002427	\N	31805043002427	0	0	1	1	600000	\N	1798285212830
\.
COPY crewline.teams (id, owner_id, name, name_key, device_id, root, last_seq, index_seq, created_at) FROM stdin;
31805043277971	31805042891229	room	room	\N	\N	0	0	1798285212576
31805043049639	31805042891229	web	web	\N	\N	1	1	1798285212353
31805042926021	31805042891229	api	api	4198553588502892516	/tmp/rigCRGqQ9/api/.git	8	8	1798285212232
\.
COPY crewline.tokens (hash, owner_id, agent_id, team_id, created_at) FROM stdin;
\\x427db47ab0346d2434e17759e95f1844ba26ef053c5ec70b60f3bc3435ea7046	31805042891229	\N	\N	1798285212198
\\xcca6a722c0efaa7301d9f5d4d413c2d1d60c374e315c344d94644c9e704728c2	31805042891229	31805043002427	31805042926021	1798285212307
\\x48e29cc2d84c3b7f8a8852f26f4fd2c95876a500ebb5a4c4cc3099d02dee5481	31805042891229	31805043024038	31805042926021	1798285212328
\\x08e9d877f770166971628cb3af2854b89303498fd6cc2f058fa6e4a8b2f0c817	31805042891229	31805043049640	31805043049639	1798285212353
\.
COPY crewline.worker_events (channel_id, seq, worker, kind, summary, reported_at, unread, untold, notice_id, has_message, message) FROM stdin;
31805043362955	1	a	milestone	重试	1798285212687	0	0	\N	1	\\x610062
31805043362955	2	c	milestone	重试	1798285212740	1	0	\N	1	\\x610062
\.
COPY crewline.workers (channel_id, name_key, name, declared, last_kind, last_at, quiet_since) FROM stdin;
31805043362955	b	b	1	\N	1798285212659	1798285212659
31805043362955	a	a	1	milestone	1798285212687	1798285212687
31805043362955	c	c	0	milestone	1798285212740	1798285212740
\.
ALTER TABLE ONLY crewline.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.channel_tokens
    ADD CONSTRAINT channel_tokens_pkey PRIMARY KEY (channel_id, hash);
ALTER TABLE ONLY crewline.channels
    ADD CONSTRAINT channels_name_key UNIQUE (name);
ALTER TABLE ONLY crewline.channels
    ADD CONSTRAINT channels_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY crewline.task_dependencies
    ADD CONSTRAINT task_dependencies_pkey PRIMARY KEY (task_id, needs_id);
ALTER TABLE ONLY crewline.task_details
    ADD CONSTRAINT task_details_pkey PRIMARY KEY (task_id);
ALTER TABLE ONLY crewline.task_notes
    ADD CONSTRAINT task_notes_pkey PRIMARY KEY (task_id, number);
ALTER TABLE ONLY crewline.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_owner_id_device_id_root_key UNIQUE (owner_id, device_id, root);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_owner_id_name_key_key UNIQUE (owner_id, name_key);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY crewline.worker_events
    ADD CONSTRAINT worker_events_pkey PRIMARY KEY (channel_id, seq);
ALTER TABLE ONLY crewline.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (channel_id, name_key);
CREATE INDEX agents_guarded ON crewline.agents USING btree (id) WHERE (guard IS NOT NULL);
CREATE UNIQUE INDEX agents_of_owner ON crewline.agents USING btree (owner_id, kind) WHERE (kind <> 'agent'::text);
CREATE INDEX alerts_due ON crewline.alerts USING btree (owner_id, due_at);
CREATE INDEX channels_of_team ON crewline.channels USING btree (team_id, id);
CREATE INDEX channels_urgent ON crewline.channels USING btree (urgent_at) WHERE (urgent_at IS NOT NULL);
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
CREATE INDEX task_dependents ON crewline.task_dependencies USING btree (needs_id);
CREATE INDEX tasks_assigned ON crewline.tasks USING btree (assignee_id) WHERE (status = 'open'::text);
CREATE INDEX tasks_by_status ON crewline.tasks USING btree (team_id, status, "position", id);
CREATE INDEX tasks_due ON crewline.tasks USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX tasks_held ON crewline.tasks USING btree (holder_id) WHERE (expires_at IS NOT NULL);
CREATE INDEX tasks_in_order ON crewline.tasks USING btree (team_id, "position", id);
CREATE INDEX tasks_ready ON crewline.tasks USING btree (team_id, assignee_id, "position") WHERE ((status = 'open'::text) AND (pending = 0));
CREATE INDEX worker_events_by_state ON crewline.worker_events USING btree (channel_id, unread, seq);
CREATE INDEX worker_events_unread_of ON crewline.worker_events USING btree (channel_id, worker, seq) WHERE (unread = 1);
CREATE INDEX worker_events_untold ON crewline.worker_events USING btree (channel_id, seq) WHERE (untold = 1);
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
ALTER TABLE ONLY crewline.channel_tokens
    ADD CONSTRAINT channel_tokens_channel_id_fkey FOREIGN KEY (channel_id) REFERENCES crewline.channels(id);
ALTER TABLE ONLY crewline.channels
    ADD CONSTRAINT channels_coordinator_id_fkey FOREIGN KEY (coordinator_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.channels
    ADD CONSTRAINT channels_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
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
ALTER TABLE ONLY crewline.task_dependencies
    ADD CONSTRAINT task_dependencies_needs_id_fkey FOREIGN KEY (needs_id) REFERENCES crewline.tasks(id);
ALTER TABLE ONLY crewline.task_dependencies
    ADD CONSTRAINT task_dependencies_task_id_fkey FOREIGN KEY (task_id) REFERENCES crewline.tasks(id);
ALTER TABLE ONLY crewline.task_details
    ADD CONSTRAINT task_details_task_id_fkey FOREIGN KEY (task_id) REFERENCES crewline.tasks(id);
ALTER TABLE ONLY crewline.task_notes
    ADD CONSTRAINT task_notes_author_id_fkey FOREIGN KEY (author_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.task_notes
    ADD CONSTRAINT task_notes_task_id_fkey FOREIGN KEY (task_id) REFERENCES crewline.tasks(id);
ALTER TABLE ONLY crewline.tasks
    ADD CONSTRAINT tasks_assignee_id_fkey FOREIGN KEY (assignee_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.tasks
    ADD CONSTRAINT tasks_author_id_fkey FOREIGN KEY (author_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.tasks
    ADD CONSTRAINT tasks_holder_id_fkey FOREIGN KEY (holder_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.tasks
    ADD CONSTRAINT tasks_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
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
ALTER TABLE ONLY crewline.worker_events
    ADD CONSTRAINT worker_events_channel_id_fkey FOREIGN KEY (channel_id) REFERENCES crewline.channels(id);
ALTER TABLE ONLY crewline.workers
    ADD CONSTRAINT workers_channel_id_fkey FOREIGN KEY (channel_id) REFERENCES crewline.channels(id);
