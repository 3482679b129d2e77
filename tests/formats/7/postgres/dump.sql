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
    model text COLLATE pg_catalog."C",
    takes_foreign bigint DEFAULT 0 NOT NULL
);
CREATE TABLE crewline.alerts (
    id bigint NOT NULL,
    owner_id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    agent_id bigint NOT NULL,
    message_id bigint NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE crewline.audit (
    id bigint NOT NULL,
    done_at bigint NOT NULL,
    owner_id bigint NOT NULL,
    actor text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    refused bigint NOT NULL
);
CREATE TABLE crewline.budgets (
    team_id bigint NOT NULL,
    agent_id bigint NOT NULL,
    tokens bigint,
    cost bigint,
    told_day bigint NOT NULL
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
    agent_id bigint NOT NULL,
    used_at bigint DEFAULT 0 NOT NULL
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
    truncated bigint DEFAULT 0 NOT NULL,
    foreign_id bigint
);
CREATE TABLE crewline.devices (
    id bigint NOT NULL,
    owner_id bigint NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE crewline.foreign_conversations (
    agent_id bigint NOT NULL,
    owner_id bigint NOT NULL,
    conversation text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE crewline.format (
    version bigint NOT NULL
);
CREATE TABLE crewline.hub_keys (
    id bigint NOT NULL,
    seed bytea NOT NULL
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
CREATE TABLE crewline.paired_devices (
    id bigint NOT NULL,
    owner_id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    paired_at bigint NOT NULL,
    seen_at bigint NOT NULL,
    check_at bigint,
    doubted bigint NOT NULL
);
CREATE TABLE crewline.pairings (
    user_code text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL,
    polled_at bigint NOT NULL,
    owner_id bigint,
    denied bigint NOT NULL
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
CREATE TABLE crewline.runners (
    agent_id bigint NOT NULL,
    team_id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    spawner_id bigint,
    depth bigint NOT NULL,
    errand bigint NOT NULL,
    device_id bigint NOT NULL,
    holder text COLLATE pg_catalog."C",
    check_at bigint,
    doubted bigint NOT NULL,
    client text NOT NULL COLLATE pg_catalog."C",
    mode text NOT NULL COLLATE pg_catalog."C",
    cwd text NOT NULL COLLATE pg_catalog."C",
    branch text COLLATE pg_catalog."C",
    diffstat text COLLATE pg_catalog."C",
    conversation text COLLATE pg_catalog."C",
    turn_id bigint,
    in_turn bigint NOT NULL,
    question_id bigint,
    halt text COLLATE pg_catalog."C",
    lent bigint NOT NULL,
    blocked bigint NOT NULL,
    problem text COLLATE pg_catalog."C",
    failures bigint NOT NULL,
    retry_at bigint NOT NULL,
    foreign_id bigint,
    confines bigint DEFAULT 0 NOT NULL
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
    routes text COLLATE pg_catalog."C",
    away_state text COLLATE pg_catalog."C",
    cause text,
    resets_at bigint,
    blocked_at bigint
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
CREATE TABLE crewline.team_owners (
    team_id bigint NOT NULL,
    owner_id bigint NOT NULL,
    joined_at bigint NOT NULL,
    invited_from bigint
);
CREATE TABLE crewline.team_sections (
    owner_id bigint NOT NULL,
    team_id bigint NOT NULL,
    section text NOT NULL COLLATE pg_catalog."C"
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
    created_at bigint NOT NULL,
    shared bigint DEFAULT 0 NOT NULL
);
CREATE TABLE crewline.tokens (
    hash bytea NOT NULL,
    owner_id bigint NOT NULL,
    agent_id bigint,
    team_id bigint,
    created_at bigint NOT NULL,
    lasts_for text COLLATE pg_catalog."C",
    foreign_id bigint,
    scope text DEFAULT 'agent'::text NOT NULL COLLATE pg_catalog."C",
    device_id bigint,
    expires_at bigint,
    parent bytea
);
CREATE TABLE crewline.turn_outputs (
    agent_id bigint NOT NULL,
    output bytea NOT NULL
);
CREATE TABLE crewline.usage_events (
    agent_id bigint NOT NULL,
    event_id text NOT NULL COLLATE pg_catalog."C",
    team_id bigint NOT NULL,
    day bigint NOT NULL,
    reported_at bigint NOT NULL,
    conversation text NOT NULL COLLATE pg_catalog."C",
    turn text NOT NULL COLLATE pg_catalog."C",
    model text COLLATE pg_catalog."C",
    task text COLLATE pg_catalog."C",
    phase text COLLATE pg_catalog."C",
    input_tokens bigint,
    output_tokens bigint,
    cached_tokens bigint,
    cost bigint
);
CREATE TABLE crewline.usage_marks (
    agent_id bigint NOT NULL,
    conversation text NOT NULL COLLATE pg_catalog."C",
    counter text NOT NULL COLLATE pg_catalog."C",
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cached_tokens bigint NOT NULL,
    cost bigint NOT NULL,
    used_at bigint DEFAULT 0 NOT NULL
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
COPY crewline.agents (id, owner_id, kind, team_id, client, successor_id, unread, last_position, hops, guard, guarded_at, muted, created_at, client_name, model, takes_foreign) FROM stdin;
32334601949367	32334601949285	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798802359716	\N	\N	0
32334602186950	32334601949285	agent	32334602141098	\N	\N	1	2	0	\N	\N	0	1798802359948	\N	\N	0
32334602233993	32334601949285	agent	32334602233992	\N	\N	0	0	0	\N	\N	1	1798802359994	\N	\N	0
32334602719641	32334601949285	agent	32334602719544	custom	\N	0	0	0	\N	\N	0	1798802360468	\N	\N	0
32334602141099	32334601949285	agent	32334602141098	\N	\N	4	5	3862898654083809280	\N	\N	0	1798802359903	\N	\N	0
32334603144480	32334601949285	agent	32334602141098	custom	\N	1	1	0	\N	\N	0	1798802360883	\N	\N	0
32334603709764	32334601949285	agent	32334603709763	codex	\N	0	1	3862898656231292929	\N	\N	0	1798802361435	\N	\N	0
32334601949286	32334601949285	human	\N	\N	\N	1	2	3862898656231292931	\N	\N	0	1798802359716	\N	\N	0
32334603961734	32334603961675	human	\N	\N	\N	0	0	0	\N	\N	0	1798802361681	\N	\N	0
32334603961735	32334603961675	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798802361681	\N	\N	0
32334603982315	32334603982042	human	\N	\N	\N	0	0	0	\N	\N	0	1798802361701	\N	\N	0
32334603982316	32334603982042	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798802361701	\N	\N	0
32334604075203	32334603961675	agent	32334604008672	\N	\N	1	1	0	\N	\N	0	1798802361792	\N	\N	1
32334606439437	32334603982042	agent	32334604008672	codex	\N	0	0	0	\N	\N	0	1798802364101	\N	\N	0
32334606497971	32334601949285	agent	32334606497829	\N	\N	0	0	0	\N	\N	0	1798802364158	\N	\N	0
\.
COPY crewline.alerts (id, owner_id, kind, agent_id, message_id, due_at) FROM stdin;
\.
COPY crewline.audit (id, done_at, owner_id, actor, action, subject, refused) FROM stdin;
32334602141172	1798802359903	32334601949285	hub	issue_token	ann in api, token afff227210b0	0
32334602186951	1798802359948	32334601949285	hub	issue_token	Böb in api, token b32513fc97e1	0
32334602234075	1798802359994	32334601949285	hub	issue_token	zoe in web, token 3ae1dc954f74	0
32334602640824	1798802360391	32334601949285	token 7d895055b610	mute	web/zoe	0
32334602761282	1798802360509	32334601949285	hub	set_preamble	dan in room	0
32334602801212	1798802360548	32334601949285	hub	set_preamble	ann in api	0
32334603904423	1798802361625	32334601949285	token 7d895055b610	set_budget	ann in runs	0
32334603961773	1798802361681	32334601949285	hub	add_owner	alice, token 3aaa2ecd27f1	0
32334603982317	1798802361701	32334601949285	hub	add_owner	dave, token 04164db88638	0
32334604008673	1798802361727	32334603961675	token 3aaa2ecd27f1	invite	shared, token 0b3320474283	0
32334604042425	1798802361760	32334603982042	token 04164db88638	join_team	shared, token 0b3320474283	0
32334604075223	1798802361792	32334603961675	token 3aaa2ecd27f1	issue_token	eve in shared, token cb29d91a22f1, with other owners' mail	0
32334604293347	1798802362005	32334603982042	token 04164db88638	approve_device	vm at 127.0.0.1, approved for dave	0
32334606314550	1798802363979	32334603982042	device dxd1ybjb1n	pair	vm at 127.0.0.1	0
32334606498280	1798802364158	32334601949285	hub	issue_token	fay in plans, token 29af0cccebd2	0
32334606578153	1798802364236	32334603982042	device dxd1ybjb1n	invite	plans, token bba2825ae03d	0
32334606620057	1798802364277	32334601949285	hub	join_team	plans, token bba2825ae03d	0
\.
COPY crewline.budgets (team_id, agent_id, tokens, cost, told_day) FROM stdin;
32334603709763	32334603709764	\N	2500000	0
\.
COPY crewline.channel_tokens (channel_id, hash) FROM stdin;
32334602872948	\\xc52c31bbc136787d378444ff0aa05b9a8f05d38b78fce5f268d1077af051af21
\.
COPY crewline.channels (id, team_id, name, coordinator_id, last_seq, unread, kept, finished, active_at, urgent_at, urgent_hops) FROM stdin;
32334602872948	32334602233992	release-e77df532	32334602233993	2	1	1	0	1798802360721	\N	0
\.
COPY crewline.conversations (device_id, client, conversation, agent_id, used_at) FROM stdin;
\.
COPY crewline.deliveries (message_id, agent_id, "position", team_id, sender_id, purpose, stage, may_wake, trusted, by_agent, for_label, redelivered, hops, wakes, wake_id, carried_by, route, ending, ending_id, due_at, woken_at, read_at, done_at, preamble, screen_lines, truncated, foreign_id) FROM stdin;
32334602301613	32334602141099	1	32334602141098	32334602186950	question	done	1	0	1	0	0	3862898654083809280	0	\N	\N	\N	answered	32334602352843	\N	\N	1798802360110	1798802360110	\N	\N	0	\N
32334602387526	32334602141099	2	32334602141098	32334602186950	plain	fresh	1	0	1	0	0	3862898656231292928	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32334602425395	32334602141099	3	32334602141098	32334602233993	plain	quiet	0	0	1	0	0	3862898656231292928	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32334602464449	32334601949286	1	32334602141098	32334602141099	plain	fresh	1	0	1	0	0	3862898654083809280	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32334602522720	32334602141099	4	32334602141098	32334601949286	plain	fresh	1	1	0	0	0	3862898656231292929	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32334602522720	32334602186950	2	32334602141098	32334601949286	plain	fresh	1	1	0	0	0	3862898654083809281	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32334602352843	32334602186950	1	32334602141098	32334602141099	outcome	read	1	1	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	1798802360364	\N	\N	\N	0	\N
32334602838136	32334602141099	5	32334602141098	32334602186950	plain	fresh	1	0	1	0	0	3862898656231292928	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	Never edit.\n只读	\N	0	\N
32334603654322	32334603144480	1	32334602141098	32334602141099	question	fresh	1	0	1	0	0	3862898656231292928	0	\N	\N	\N	gone	\N	\N	\N	\N	\N	\N	\N	0	\N
32334603760912	32334603709764	1	32334603709763	32334601949286	question	done	1	1	0	0	0	3862898656231292929	1	32334603774433	32334603774433	headless	answered	32334603841705	\N	1798802361498	1798802361519	1798802361564	\N	\N	0	\N
32334603841705	32334601949286	2	32334603709763	32334603709764	outcome	done	1	1	1	0	0	3862898656231292931	0	\N	\N	\N	\N	\N	\N	\N	1798802361591	1798802361591	\N	\N	0	\N
32334604114133	32334604075203	1	32334604008672	32334603982315	plain	fresh	1	0	1	0	0	3862898656231292928	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	32334603982042
\.
COPY crewline.devices (id, owner_id, created_at) FROM stdin;
8734287447399692691	32334601949285	1798802360453
32334601949285	32334601949285	1798802361435
32334606314549	32334603982042	1798802363979
32334603982042	32334603982042	1798802364101
\.
COPY crewline.foreign_conversations (agent_id, owner_id, conversation) FROM stdin;
\.
COPY crewline.format (version) FROM stdin;
7
\.
COPY crewline.hub_keys (id, seed) FROM stdin;
1	\\x6ca404fe447f149a1087d2e18543602eb3f38352f624922f7cbcc6ec1bd35b13
\.
COPY crewline.mcp_bindings (hash, agent_id, via, held_until) FROM stdin;
\.
COPY crewline.mcp_cancellations (hash, cancelled_at) FROM stdin;
\.
COPY crewline.members (team_id, agent_id, name, name_key, naming, role, remark, preamble, preamble_count, borrowed) FROM stdin;
32334602141098	32334602186950	Böb	böb	chosen	\N	\N	\N	0	0
32334602233992	32334602233993	zoe	zoe	chosen	\N	\N	\N	0	0
32334602719544	32334602719641	dan	dan	chosen	\N	Owns docs	Be brief.	0	0
32334602141098	32334602141099	ann	ann	chosen	reviewer	Owns auth	Never edit.\n只读	1	0
32334602141098	32334603144480	cat	cat	chosen	\N	\N	\N	0	0
32334603709763	32334603709764	ann	ann	chosen	\N	\N	\N	0	0
32334604008672	32334604075203	eve	eve	chosen	\N	\N	\N	0	0
32334604008672	32334606439437	box	box	chosen	\N	\N	\N	0	0
32334606497829	32334606497971	fay	fay	chosen	\N	\N	\N	0	0
\.
COPY crewline.message_grams (message_id, team_id, seq, grams) FROM stdin;
32334602425395	32334602233992	1	{-1998322137,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
32334602301613	32334602141098	1	{-1903477363,6250868,6383205,6386728,6648946,6710591,7497076,7502175,7561574,7612457,7631481,7954273,8883688,9300143,15249301,15304589}
32334602352843	32334602141098	2	{-1903477363,6648622,7955827}
32334602387526	32334602141098	3	{-1903477363,61599,1792818,2386031,3303936,5976682,6300776,6844269,6947056,7169376,7302501,10462848,15769510}
32334602425395	32334602141098	4	{-1903477363,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
32334602464449	32334602141098	5	{-1903477363,6711662,6841700,6909545,6910824,7235955,7563365}
32334602522720	32334602141098	6	{-1903477363,6648441,6649445,7302757,7502191,7759218,7958382}
32334602838136	32334602141098	7	{-1903477363,6384994,6450277,6644077,6911080,7168620,7369317,7497057,7825780}
32334603654322	32334602141098	8	{-1903477363,6648421,6841714,6909036,7497023,7566441,7628901,7629164}
32334603760912	32334603709763	1	{-1357600681}
32334603841705	32334603709763	2	{-1357600681,6582126,7302757}
32334604114133	32334604008672	1	{-1662786770,6646119,6713202,6907758,7303781,7497065}
\.
COPY crewline.messages (id, owner_id, team_id, seq, guest_team_id, guest_seq, thread_id, sender_id, address, question, reply_to, implicit, sent_at, cwd, branch, git_commit, body) FROM stdin;
32334602301613	32334601949285	32334602141098	1	\N	\N	32334602301613	32334602186950	ann	1	\N	0	1798802360060	/src/api	main	0123456789ab	\\xe9878de8af952072657472795f6174282920736166653f
32334602352843	32334601949285	32334602141098	2	\N	\N	32334602301613	32334602141099	Böb	0	32334602301613	0	1798802360110	\N	\N	\N	\\x5965732e
32334602387526	32334601949285	32334602141098	3	\N	\N	32334602387526	32334602186950	@reviewer	0	\N	0	1798802360144	\N	\N	\N	\\x6024484f4d45600d0a1b5b324a00f09fa680
32334602425395	32334601949285	32334602141098	4	32334602233992	1	32334602425395	32334602233993	ann	0	\N	0	1798802360181	\N	\N	\N	\\x46726f6d20616e6f74686572207465616d
32334602464449	32334601949285	32334602141098	5	\N	\N	32334602464449	32334602141099	human	0	\N	0	1798802360219	\N	\N	\N	\\x46696e6973686564
32334602522720	32334601949285	32334602141098	6	\N	\N	32334602522720	32334601949286	all	0	\N	0	1798802360276	\N	\N	\N	\\x546f2065766572796f6e65
32334602838136	32334601949285	32334602141098	7	\N	\N	32334602838136	32334602186950	ann	0	\N	0	1798802360584	\N	\N	\N	\\x57697468206120707265616d626c65
32334603654322	32334601949285	32334602141098	8	\N	\N	32334603654322	32334602141099	cat	1	\N	0	1798802361381	\N	\N	\N	\\x5374696c6c2074686572653f
32334603760912	32334601949285	32334603709763	1	\N	\N	32334603760912	32334601949286	ann	1	\N	0	1798802361485	\N	\N	\N	\\x476f
32334603841705	32334601949285	32334603709763	2	\N	\N	32334603760912	32334603709764	human	0	32334603760912	1	1798802361564	/tmp/rigs4bH7J/api	main	4cf51918af60	\\x446f6e65
32334604114133	32334603982042	32334604008672	1	\N	\N	32334604114133	32334603982315	eve	0	\N	0	1798802361830	\N	\N	\N	\\x466f726569676e
\.
COPY crewline.owners (id, name, created_at) FROM stdin;
32334601949285	local	1798802359716
32334603961675	alice	1798802361681
32334603982042	dave	1798802361701
\.
COPY crewline.paired_devices (id, owner_id, name, paired_at, seen_at, check_at, doubted) FROM stdin;
32334606314549	32334603982042	vm	1798802363979	1798802363979	1798802453979	0
\.
COPY crewline.pairings (user_code, hash, name, address, expires_at, polled_at, owner_id, denied) FROM stdin;
\.
COPY crewline.panes (agent_id, device_id, key, label, locator) FROM stdin;
32334602719641	8734287447399692691	pane:29255:318f326b0003e53b	%0	{"pane":{"server":{"program":"tmux","socket":"/tmp/rigs4bH7J/tmux/tmux-0/default"},"server_pid":29254,"id":"%0","root":{"pid":29255,"stamp":3571128464671237435},"tty":"/dev/pts/1"},"has_tools":false}
\.
COPY crewline.pokes (id, device_id, seat_key, taken, result, created_at) FROM stdin;
\.
COPY crewline.probes (id, padding) FROM stdin;
\.
COPY crewline.recent_wakes (agent_id, wake_id, at) FROM stdin;
\.
COPY crewline.retry_keys (agent_id, key, fingerprint, result, created_at) FROM stdin;
32334602186950	first	\\xa9bf9c30b8b1101f9d96adac50feb943	"mxd1y7tg26"	1798802360144
32334601949286	1a2d0f9c8b7-726e-2c565a0255900c17	\\xdf9a7b8d4dfa7304d12127105047d502	{"team":"room","preambles":[{"agent":"dan","preamble":"Be brief."}]}	1798802360509
32334601949286	1a2d0f9c8e1-727f-cf7207e8de800f2d	\\x729e0293d3c55e80d7c4bc07fe2931a8	{"team":"api","preambles":[{"agent":"ann","preamble":"Never edit.\\n只读"}]}	1798802360548
32334601949286	1a2d0f9d770-7574-6b0bb3b03ec28bd0	\\x60c09bf622f5739f13ed7218e9155854	{"team":"plans","owners":["dave","local"]}	1798802364277
\.
COPY crewline.runners (agent_id, team_id, kind, spawner_id, depth, errand, device_id, holder, check_at, doubted, client, mode, cwd, branch, diffstat, conversation, turn_id, in_turn, question_id, halt, lent, blocked, problem, failures, retry_at, foreign_id, confines) FROM stdin;
32334603709764	32334603709763	supervised	\N	0	0	8734287447399692691	6646a86eeb2b0341be3793894af929f6	\N	0	codex	read-only	/tmp/rigs4bH7J/api	main	\N	thread-1	\N	0	32334603760912	\N	0	0	\N	0	0	\N	0
32334606439437	32334604008672	supervised	\N	0	0	32334606314549	6167d1769bd7d024bfa74e5ea208e174	\N	0	codex	read-only	/tmp/rigKYO3Xx/api	\N	\N	\N	\N	0	\N	\N	0	0	\N	0	0	\N	0
\.
COPY crewline.seats (agent_id, device_id, key, client, locator, conversation, cwd, branch, git_commit, last_asked, state, state_at, alerted, unrestricted, reports_turns, obstacle, turn, turn_open, turn_wake_id, turn_questions, wake_id, wake_at, failures, retry_at, problem, report_id, hold, routes, away_state, cause, resets_at, blocked_at) FROM stdin;
\.
COPY crewline.task_dependencies (task_id, needs_id) FROM stdin;
32334603061537	32334603011203
\.
COPY crewline.task_details (task_id, detail) FROM stdin;
32334603011203	\\x610062
\.
COPY crewline.task_notes (task_id, number, author_id, noted_at, text) FROM stdin;
32334603011203	1	32334602141099	1798802360857	\\x4e6f
\.
COPY crewline.tasks (id, team_id, "position", title, status, author_id, assignee_id, holder_id, trusted, pending, notes, lease, lease_ms, expires_at, updated_at) FROM stdin;
32334603061537	32334602141098	2	Second	open	32334602141099	32334602141099	\N	0	1	0	0	0	\N	1798802360802
32334603011203	32334602141098	9223370238052414950	First	failed	32334602141099	\N	32334602141099	0	0	1	1	600000	\N	1798802360857
\.
COPY crewline.team_owners (team_id, owner_id, joined_at, invited_from) FROM stdin;
32334604008672	32334603982042	1798802361760	\N
32334606578152	32334601949285	1798802364277	32334606314549
\.
COPY crewline.team_sections (owner_id, team_id, section) FROM stdin;
32334601949285	32334606497829	plans
32334601949285	32334606578152	dave/plans
\.
COPY crewline.teams (id, owner_id, name, name_key, device_id, root, last_seq, index_seq, created_at, shared) FROM stdin;
32334602703912	32334601949285	api-2	api-2	8734287447399692691	/tmp/rigs4bH7J/api/.git	0	0	1798802360453	0
32334602719544	32334601949285	room	room	\N	\N	0	0	1798802360468	0
32334606417220	32334603982042	api	api	32334606314549	/tmp/rigKYO3Xx/api/.git	0	0	1798802364079	0
32334606497829	32334601949285	old-plans	old-plans	\N	\N	0	0	1798802364158	0
32334606578152	32334603982042	plans	plans	\N	\N	0	0	1798802364236	1
32334602233992	32334601949285	web	web	\N	\N	1	1	1798802359994	0
32334602141098	32334601949285	api	api	\N	\N	8	8	1798802359903	0
32334603709763	32334601949285	runs	runs	\N	\N	2	2	1798802361435	0
32334604008672	32334603961675	shared	shared	\N	\N	1	1	1798802361727	1
\.
COPY crewline.tokens (hash, owner_id, agent_id, team_id, created_at, lasts_for, foreign_id, scope, device_id, expires_at, parent) FROM stdin;
\\x7d895055b6102d66ee1212ff94966b177872b245e32accca57804690af3932d1	32334601949285	\N	\N	1798802359716	\N	\N	owner	\N	\N	\N
\\xafff227210b0e9f87123759d030d9e836ff5aa4370d3eba50e6828318b705263	32334601949285	32334602141099	32334602141098	1798802359903	\N	\N	agent	\N	\N	\N
\\xb32513fc97e121e093b20e463cbcb0d8f4c56df45eadd42edd8b6f22caf60c0d	32334601949285	32334602186950	32334602141098	1798802359948	\N	\N	agent	\N	\N	\N
\\x3ae1dc954f742e4d03e581c4ddfe24dd66fd239f026155fa9e3ce12cd3d3c83d	32334601949285	32334602233993	32334602233992	1798802359994	\N	\N	agent	\N	\N	\N
\\x3aaa2ecd27f10b7ba976b00b6c2bbebad19fa805704f415ddad062616f7398a0	32334603961675	\N	\N	1798802361681	\N	\N	owner	\N	\N	\N
\\x04164db886383441f53944dd8cc3883077f0613f16168bb14085af85160e03ef	32334603982042	\N	\N	1798802361701	\N	\N	owner	\N	\N	\N
\\xcb29d91a22f117129f1d65ab63862bb50a2156a66269fba0ec36be15c030ba7c	32334603961675	32334604075203	32334604008672	1798802361792	\N	\N	team	\N	\N	\N
\\x5d3c852f269bfd194584d07b4cbb6409c2e7b5faa83c3053c8acf48989b1b8dc	32334603982042	\N	\N	1798802363979	\N	\N	device	32334606314549	\N	\N
\\x29af0cccebd2bb998fa345c5218e5c273216d9b7b5573ce53c0a6251cff5f6ca	32334601949285	32334606497971	32334606497829	1798802364158	\N	\N	agent	\N	\N	\N
\.
COPY crewline.turn_outputs (agent_id, output) FROM stdin;
32334603709764	\\x446f6e650ae9878de8af950a
\.
COPY crewline.usage_events (agent_id, event_id, team_id, day, reported_at, conversation, turn, model, task, phase, input_tokens, output_tokens, cached_tokens, cost) FROM stdin;
32334603709764	wxd1y94tf1-0	32334603709763	20819	1798802361547	thread-1	wxd1y94tf1	\N	\N	\N	100	10	\N	\N
32334602233993	e1	32334602233992	20819	1798802361659	c	e1	\N	\N	review	7	\N	\N	\N
\.
COPY crewline.usage_marks (agent_id, conversation, counter, input_tokens, output_tokens, cached_tokens, cost, used_at) FROM stdin;
32334602233993	c		7	0	0	0	1798802361659
\.
COPY crewline.worker_events (channel_id, seq, worker, kind, summary, reported_at, unread, untold, notice_id, has_message, message) FROM stdin;
32334602872948	1	a	milestone	重试	1798802360654	0	0	\N	1	\\x610062
32334602872948	2	c	milestone	重试	1798802360721	1	0	\N	1	\\x610062
\.
COPY crewline.workers (channel_id, name_key, name, declared, last_kind, last_at, quiet_since) FROM stdin;
32334602872948	b	b	1	\N	1798802360618	1798802360618
32334602872948	a	a	1	milestone	1798802360654	1798802360654
32334602872948	c	c	0	milestone	1798802360721	1798802360721
\.
ALTER TABLE ONLY crewline.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (owner_id, id);
ALTER TABLE ONLY crewline.budgets
    ADD CONSTRAINT budgets_pkey PRIMARY KEY (team_id, agent_id);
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
ALTER TABLE ONLY crewline.foreign_conversations
    ADD CONSTRAINT foreign_conversations_pkey PRIMARY KEY (agent_id, owner_id);
ALTER TABLE ONLY crewline.hub_keys
    ADD CONSTRAINT hub_keys_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY crewline.paired_devices
    ADD CONSTRAINT paired_devices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.pairings
    ADD CONSTRAINT pairings_hash_key UNIQUE (hash);
ALTER TABLE ONLY crewline.pairings
    ADD CONSTRAINT pairings_pkey PRIMARY KEY (user_code);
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
ALTER TABLE ONLY crewline.runners
    ADD CONSTRAINT runners_pkey PRIMARY KEY (agent_id);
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
ALTER TABLE ONLY crewline.team_owners
    ADD CONSTRAINT team_owners_pkey PRIMARY KEY (team_id, owner_id);
ALTER TABLE ONLY crewline.team_sections
    ADD CONSTRAINT team_sections_owner_id_section_key UNIQUE (owner_id, section);
ALTER TABLE ONLY crewline.team_sections
    ADD CONSTRAINT team_sections_pkey PRIMARY KEY (owner_id, team_id);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_owner_id_device_id_root_key UNIQUE (owner_id, device_id, root);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_owner_id_name_key_key UNIQUE (owner_id, name_key);
ALTER TABLE ONLY crewline.teams
    ADD CONSTRAINT teams_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY crewline.turn_outputs
    ADD CONSTRAINT turn_outputs_pkey PRIMARY KEY (agent_id);
ALTER TABLE ONLY crewline.usage_events
    ADD CONSTRAINT usage_events_pkey PRIMARY KEY (agent_id, event_id);
ALTER TABLE ONLY crewline.usage_marks
    ADD CONSTRAINT usage_marks_pkey PRIMARY KEY (agent_id, conversation, counter);
ALTER TABLE ONLY crewline.worker_events
    ADD CONSTRAINT worker_events_pkey PRIMARY KEY (channel_id, seq);
ALTER TABLE ONLY crewline.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (channel_id, name_key);
CREATE INDEX agents_guarded ON crewline.agents USING btree (id) WHERE (guard IS NOT NULL);
CREATE UNIQUE INDEX agents_of_owner ON crewline.agents USING btree (owner_id, kind) WHERE (kind <> 'agent'::text);
CREATE INDEX agents_of_successor ON crewline.agents USING btree (successor_id) WHERE (successor_id IS NOT NULL);
CREATE INDEX alerts_due ON crewline.alerts USING btree (owner_id, due_at);
CREATE INDEX audit_in_order ON crewline.audit USING btree (id);
CREATE INDEX channels_of_team ON crewline.channels USING btree (team_id, id);
CREATE INDEX channels_urgent ON crewline.channels USING btree (urgent_at) WHERE (urgent_at IS NOT NULL);
CREATE INDEX conversations_of_agent ON crewline.conversations USING btree (agent_id);
CREATE INDEX deliveries_asked ON crewline.deliveries USING btree (sender_id) WHERE ((purpose = 'question'::text) AND (ending IS NULL));
CREATE INDEX deliveries_due ON crewline.deliveries USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX deliveries_of_agent ON crewline.deliveries USING btree (agent_id);
CREATE INDEX deliveries_open ON crewline.deliveries USING btree (agent_id, stage, "position") WHERE (stage <> 'done'::text);
CREATE INDEX mcp_bindings_by_age ON crewline.mcp_bindings USING btree (held_until);
CREATE INDEX mcp_bindings_of_agent ON crewline.mcp_bindings USING btree (agent_id) WHERE (agent_id IS NOT NULL);
CREATE INDEX members_by_name ON crewline.members USING btree (name_key);
CREATE INDEX members_listed ON crewline.members USING btree (team_id, name_key) WHERE (naming <> 'retired'::text);
CREATE INDEX members_of_agent ON crewline.members USING btree (agent_id);
CREATE INDEX message_grams_held ON crewline.message_grams USING gin (grams) WITH (gin_pending_list_limit='256');
CREATE INDEX messages_in_thread ON crewline.messages USING btree (thread_id) WHERE (reply_to IS NOT NULL);
CREATE INDEX messages_of_guests ON crewline.messages USING btree (guest_team_id, guest_seq) WHERE (guest_team_id IS NOT NULL);
CREATE INDEX messages_of_sender ON crewline.messages USING btree (sender_id, id);
CREATE INDEX paired_devices_due ON crewline.paired_devices USING btree (check_at) WHERE (check_at IS NOT NULL);
CREATE INDEX paired_devices_of_owner ON crewline.paired_devices USING btree (owner_id);
CREATE INDEX retry_keys_by_age ON crewline.retry_keys USING btree (created_at);
CREATE INDEX runners_due ON crewline.runners USING btree (check_at) WHERE (check_at IS NOT NULL);
CREATE INDEX runners_of_team ON crewline.runners USING btree (team_id);
CREATE INDEX seats_waiting ON crewline.seats USING btree (state_at) WHERE ((state = 'waiting'::text) AND (alerted = 0));
CREATE INDEX task_dependents ON crewline.task_dependencies USING btree (needs_id);
CREATE INDEX task_notes_of_author ON crewline.task_notes USING btree (author_id);
CREATE INDEX tasks_assigned ON crewline.tasks USING btree (assignee_id) WHERE (status = 'open'::text);
CREATE INDEX tasks_by_status ON crewline.tasks USING btree (team_id, status, "position", id);
CREATE INDEX tasks_due ON crewline.tasks USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX tasks_held ON crewline.tasks USING btree (holder_id) WHERE (expires_at IS NOT NULL);
CREATE INDEX tasks_in_order ON crewline.tasks USING btree (team_id, "position", id);
CREATE INDEX tasks_ready ON crewline.tasks USING btree (team_id, assignee_id, "position") WHERE ((status = 'open'::text) AND (pending = 0));
CREATE INDEX team_owners_by_owner ON crewline.team_owners USING btree (owner_id);
CREATE INDEX tokens_of_owner ON crewline.tokens USING btree (owner_id) WHERE (lasts_for IS NULL);
CREATE INDEX tokens_passing ON crewline.tokens USING btree (agent_id) WHERE (lasts_for IS NOT NULL);
CREATE INDEX usage_by_day ON crewline.usage_events USING btree (team_id, day, agent_id);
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
ALTER TABLE ONLY crewline.audit
    ADD CONSTRAINT audit_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.budgets
    ADD CONSTRAINT budgets_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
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
ALTER TABLE ONLY crewline.foreign_conversations
    ADD CONSTRAINT foreign_conversations_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.foreign_conversations
    ADD CONSTRAINT foreign_conversations_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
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
ALTER TABLE ONLY crewline.paired_devices
    ADD CONSTRAINT paired_devices_id_fkey FOREIGN KEY (id) REFERENCES crewline.devices(id);
ALTER TABLE ONLY crewline.paired_devices
    ADD CONSTRAINT paired_devices_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.pairings
    ADD CONSTRAINT pairings_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.panes
    ADD CONSTRAINT panes_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.panes
    ADD CONSTRAINT panes_device_id_fkey FOREIGN KEY (device_id) REFERENCES crewline.devices(id);
ALTER TABLE ONLY crewline.recent_wakes
    ADD CONSTRAINT recent_wakes_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.retry_keys
    ADD CONSTRAINT retry_keys_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.runners
    ADD CONSTRAINT runners_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.runners
    ADD CONSTRAINT runners_device_id_fkey FOREIGN KEY (device_id) REFERENCES crewline.devices(id);
ALTER TABLE ONLY crewline.runners
    ADD CONSTRAINT runners_spawner_id_fkey FOREIGN KEY (spawner_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.runners
    ADD CONSTRAINT runners_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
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
ALTER TABLE ONLY crewline.team_owners
    ADD CONSTRAINT team_owners_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.team_owners
    ADD CONSTRAINT team_owners_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
ALTER TABLE ONLY crewline.team_sections
    ADD CONSTRAINT team_sections_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
ALTER TABLE ONLY crewline.team_sections
    ADD CONSTRAINT team_sections_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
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
ALTER TABLE ONLY crewline.turn_outputs
    ADD CONSTRAINT turn_outputs_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.usage_events
    ADD CONSTRAINT usage_events_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.usage_events
    ADD CONSTRAINT usage_events_team_id_fkey FOREIGN KEY (team_id) REFERENCES crewline.teams(id);
ALTER TABLE ONLY crewline.usage_marks
    ADD CONSTRAINT usage_marks_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.worker_events
    ADD CONSTRAINT worker_events_channel_id_fkey FOREIGN KEY (channel_id) REFERENCES crewline.channels(id);
ALTER TABLE ONLY crewline.workers
    ADD CONSTRAINT workers_channel_id_fkey FOREIGN KEY (channel_id) REFERENCES crewline.channels(id);
