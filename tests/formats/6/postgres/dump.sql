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
    away_state text COLLATE pg_catalog."C"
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
    cost bigint NOT NULL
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
32160199396793	32160199396691	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798632044723	\N	\N	0
32160199546178	32160199396691	agent	32160199514407	\N	\N	1	2	0	\N	\N	0	1798632044869	\N	\N	0
32160199565718	32160199396691	agent	32160199565456	\N	\N	0	0	0	\N	\N	1	1798632044888	\N	\N	0
32160199859557	32160199396691	agent	32160199859498	custom	\N	0	0	0	\N	\N	0	1798632045175	\N	\N	0
32160199514408	32160199396691	agent	32160199514407	\N	\N	4	5	0	\N	\N	0	1798632044838	\N	\N	0
32160200120816	32160199396691	agent	32160199514407	custom	\N	1	1	0	\N	\N	0	1798632045430	\N	\N	0
32160200541532	32160199396691	agent	32160200541469	codex	\N	0	1	0	\N	\N	0	1798632045841	\N	\N	0
32160199396792	32160199396691	human	\N	\N	\N	1	2	1	\N	\N	0	1798632044723	\N	\N	0
32160200726714	32160200726713	human	\N	\N	\N	0	0	0	\N	\N	0	1798632046022	\N	\N	0
32160200726715	32160200726713	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798632046022	\N	\N	0
32160200744053	32160200744052	human	\N	\N	\N	0	0	0	\N	\N	0	1798632046039	\N	\N	0
32160200744288	32160200744052	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798632046039	\N	\N	0
32160200804762	32160200726713	agent	32160200764685	\N	\N	1	1	0	\N	\N	0	1798632046098	\N	\N	1
32160203058465	32160200744052	agent	32160200764685	codex	\N	0	0	0	\N	\N	0	1798632048299	\N	\N	0
32160203097525	32160199396691	agent	32160203097524	\N	\N	0	0	0	\N	\N	0	1798632048337	\N	\N	0
\.
COPY crewline.alerts (id, owner_id, kind, agent_id, message_id, due_at) FROM stdin;
\.
COPY crewline.audit (id, done_at, owner_id, actor, action, subject, refused) FROM stdin;
32160199514430	1798632044838	32160199396691	hub	issue_token	ann in api, token 1723a2adc6fc	0
32160199546179	1798632044869	32160199396691	hub	issue_token	Böb in api, token 95a30a5cf296	0
32160199565719	1798632044888	32160199396691	hub	issue_token	zoe in web, token 9a81ca027c25	0
32160199803063	1798632045120	32160199396691	token dc610193277b	mute	web/zoe	0
32160199890383	1798632045205	32160199396691	hub	set_preamble	dan in room	0
32160199909449	1798632045224	32160199396691	hub	set_preamble	ann in api	0
32160200683890	1798632045980	32160199396691	token dc610193277b	set_budget	ann in runs	0
32160200726962	1798632046022	32160199396691	hub	add_owner	alice, token 273daad54549	0
32160200744289	1798632046039	32160199396691	hub	add_owner	dave, token 5619149857df	0
32160200764686	1798632046059	32160200726713	token 273daad54549	invite	shared, token b2cf13db1dcb	0
32160200781236	1798632046075	32160200744052	token 5619149857df	join_team	shared, token b2cf13db1dcb	0
32160200804806	1798632046098	32160200726713	token 273daad54549	issue_token	eve in shared, token d7893f4d40c3, with other owners' mail	0
32160200936649	1798632046227	32160200744052	token 5619149857df	approve_device	vm at 127.0.0.1, approved for dave	0
32160202969529	1798632048212	32160200744052	device dx7zgqjma8	pair	vm at 127.0.0.1	0
32160203097526	1798632048337	32160199396691	hub	issue_token	fay in plans, token 677c72f1d3cf	0
32160203159666	1798632048398	32160200744052	device dx7zgqjma8	invite	plans, token 8f1fe9bda1fa	0
32160203187437	1798632048425	32160199396691	hub	join_team	plans, token 8f1fe9bda1fa	0
\.
COPY crewline.budgets (team_id, agent_id, tokens, cost, told_day) FROM stdin;
32160200541469	32160200541532	\N	2500000	0
\.
COPY crewline.channel_tokens (channel_id, hash) FROM stdin;
32160199952684	\\xe020d378e53e15d31702d0a1f79743b98e8ba1221318226f2a3e49a3ecc2cece
\.
COPY crewline.channels (id, team_id, name, coordinator_id, last_seq, unread, kept, finished, active_at, urgent_at, urgent_hops) FROM stdin;
32160199952684	32160199565456	release-9e73dd0d	32160199565718	2	1	1	0	1798632045327	\N	0
\.
COPY crewline.conversations (device_id, client, conversation, agent_id) FROM stdin;
\.
COPY crewline.deliveries (message_id, agent_id, "position", team_id, sender_id, purpose, stage, may_wake, trusted, by_agent, for_label, redelivered, hops, wakes, wake_id, carried_by, route, ending, ending_id, due_at, woken_at, read_at, done_at, preamble, screen_lines, truncated, foreign_id) FROM stdin;
32160199609648	32160199514408	1	32160199514407	32160199546178	question	done	1	0	1	0	0	0	0	\N	\N	\N	answered	32160199635137	\N	\N	1798632044956	1798632044956	\N	\N	0	\N
32160199659724	32160199514408	2	32160199514407	32160199546178	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32160199681508	32160199514408	3	32160199514407	32160199565718	plain	quiet	0	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32160199704881	32160199396792	1	32160199514407	32160199514408	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32160199731433	32160199514408	4	32160199514407	32160199396792	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32160199731433	32160199546178	2	32160199514407	32160199396792	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32160199635137	32160199546178	1	32160199514407	32160199514408	outcome	read	1	1	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	1798632045103	\N	\N	\N	0	\N
32160199932256	32160199514408	5	32160199514407	32160199546178	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	Never edit.\n只读	\N	0	\N
32160200500617	32160200120816	1	32160199514407	32160199514408	question	fresh	1	0	1	0	0	0	0	\N	\N	\N	gone	\N	\N	\N	\N	\N	\N	\N	0	\N
32160200584216	32160200541532	1	32160200541469	32160199396792	question	done	1	1	0	0	0	0	1	32160200593738	32160200593738	headless	answered	32160200635488	\N	1798632045892	1798632045933	1798632045933	\N	\N	0	\N
32160200635488	32160199396792	2	32160200541469	32160200541532	outcome	done	1	1	1	0	0	1	0	\N	\N	\N	\N	\N	\N	\N	1798632045958	1798632045958	\N	\N	0	\N
32160200826157	32160200804762	1	32160200764685	32160200744053	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	32160200744052
\.
COPY crewline.devices (id, owner_id, created_at) FROM stdin;
5351731858455877608	32160199396691	1798632045163
32160199396691	32160199396691	1798632045841
32160202969416	32160200744052	1798632048212
32160200744052	32160200744052	1798632048299
\.
COPY crewline.foreign_conversations (agent_id, owner_id, conversation) FROM stdin;
\.
COPY crewline.format (version) FROM stdin;
6
\.
COPY crewline.hub_keys (id, seed) FROM stdin;
1	\\x7c38295f3393c390ecbde5f833e736e11bfe0c4aeca08ae3145aa3198abc60af
\.
COPY crewline.mcp_bindings (hash, agent_id, via, held_until) FROM stdin;
\.
COPY crewline.mcp_cancellations (hash, cancelled_at) FROM stdin;
\.
COPY crewline.members (team_id, agent_id, name, name_key, naming, role, remark, preamble, preamble_count, borrowed) FROM stdin;
32160199514407	32160199546178	Böb	böb	chosen	\N	\N	\N	0	0
32160199565456	32160199565718	zoe	zoe	chosen	\N	\N	\N	0	0
32160199859498	32160199859557	dan	dan	chosen	\N	Owns docs	Be brief.	0	0
32160199514407	32160199514408	ann	ann	chosen	reviewer	Owns auth	Never edit.\n只读	1	0
32160199514407	32160200120816	cat	cat	chosen	\N	\N	\N	0	0
32160200541469	32160200541532	ann	ann	chosen	\N	\N	\N	0	0
32160200764685	32160200804762	eve	eve	chosen	\N	\N	\N	0	0
32160200764685	32160203058465	box	box	chosen	\N	\N	\N	0	0
32160203097524	32160203097525	fay	fay	chosen	\N	\N	\N	0	0
\.
COPY crewline.message_grams (message_id, team_id, seq, grams) FROM stdin;
32160199681508	32160199565456	1	{-1922788827,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
32160199609648	32160199514407	1	{-1870667798,6250868,6383205,6386728,6648946,6710591,7497076,7502175,7561574,7612457,7631481,7954273,8883688,9300143,15249301,15304589}
32160199635137	32160199514407	2	{-1870667798,6648622,7955827}
32160199659724	32160199514407	3	{-1870667798,61599,1792818,2386031,3303936,5976682,6300776,6844269,6947056,7169376,7302501,10462848,15769510}
32160199681508	32160199514407	4	{-1870667798,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
32160199704881	32160199514407	5	{-1870667798,6711662,6841700,6909545,6910824,7235955,7563365}
32160199731433	32160199514407	6	{-1870667798,6648441,6649445,7302757,7502191,7759218,7958382}
32160199932256	32160199514407	7	{-1870667798,6384994,6450277,6644077,6911080,7168620,7369317,7497057,7825780}
32160200500617	32160199514407	8	{-1870667798,6648421,6841714,6909036,7497023,7566441,7628901,7629164}
32160200584216	32160200541469	1	{-771814453}
32160200635488	32160200541469	2	{-771814453,6582126,7302757}
32160200826157	32160200764685	1	{-999717989,6646119,6713202,6907758,7303781,7497065}
\.
COPY crewline.messages (id, owner_id, team_id, seq, guest_team_id, guest_seq, thread_id, sender_id, address, question, reply_to, implicit, sent_at, cwd, branch, git_commit, body) FROM stdin;
32160199609648	32160199396691	32160199514407	1	\N	\N	32160199609648	32160199546178	ann	1	\N	0	1798632044931	/src/api	main	0123456789ab	\\xe9878de8af952072657472795f6174282920736166653f
32160199635137	32160199396691	32160199514407	2	\N	\N	32160199609648	32160199514408	Böb	0	32160199609648	0	1798632044956	\N	\N	\N	\\x5965732e
32160199659724	32160199396691	32160199514407	3	\N	\N	32160199659724	32160199546178	@reviewer	0	\N	0	1798632044980	\N	\N	\N	\\x6024484f4d45600d0a1b5b324a00f09fa680
32160199681508	32160199396691	32160199514407	4	32160199565456	1	32160199681508	32160199565718	ann	0	\N	0	1798632045001	\N	\N	\N	\\x46726f6d20616e6f74686572207465616d
32160199704881	32160199396691	32160199514407	5	\N	\N	32160199704881	32160199514408	human	0	\N	0	1798632045024	\N	\N	\N	\\x46696e6973686564
32160199731433	32160199396691	32160199514407	6	\N	\N	32160199731433	32160199396792	all	0	\N	0	1798632045050	\N	\N	\N	\\x546f2065766572796f6e65
32160199932256	32160199396691	32160199514407	7	\N	\N	32160199932256	32160199546178	ann	0	\N	0	1798632045246	\N	\N	\N	\\x57697468206120707265616d626c65
32160200500617	32160199396691	32160199514407	8	\N	\N	32160200500617	32160199514408	cat	1	\N	0	1798632045801	\N	\N	\N	\\x5374696c6c2074686572653f
32160200584216	32160199396691	32160200541469	1	\N	\N	32160200584216	32160199396792	ann	1	\N	0	1798632045883	\N	\N	\N	\\x476f
32160200635488	32160199396691	32160200541469	2	\N	\N	32160200584216	32160200541532	human	0	32160200584216	1	1798632045933	/tmp/righ4JZ7Y/api	main	1973bff230a2	\\x446f6e65
32160200826157	32160200744052	32160200764685	1	\N	\N	32160200826157	32160200744053	eve	0	\N	0	1798632046119	\N	\N	\N	\\x466f726569676e
\.
COPY crewline.owners (id, name, created_at) FROM stdin;
32160199396691	local	1798632044723
32160200726713	alice	1798632046022
32160200744052	dave	1798632046039
\.
COPY crewline.paired_devices (id, owner_id, name, paired_at, seen_at, check_at, doubted) FROM stdin;
32160202969416	32160200744052	vm	1798632048212	1798632048212	1798632138212	0
\.
COPY crewline.pairings (user_code, hash, name, address, expires_at, polled_at, owner_id, denied) FROM stdin;
\.
COPY crewline.panes (agent_id, device_id, key, label, locator) FROM stdin;
32160199859557	5351731858455877608	pane:4369:374bf020000392b1	%0	{"pane":{"server":{"program":"tmux","socket":"/tmp/righ4JZ7Y/tmux/tmux-0/default"},"server_pid":4368,"id":"%0","root":{"pid":4369,"stamp":3984542315569189553},"tty":"/dev/pts/2"},"has_tools":false}
\.
COPY crewline.pokes (id, device_id, seat_key, taken, result, created_at) FROM stdin;
\.
COPY crewline.probes (id, padding) FROM stdin;
\.
COPY crewline.recent_wakes (agent_id, wake_id, at) FROM stdin;
\.
COPY crewline.retry_keys (agent_id, key, fingerprint, result, created_at) FROM stdin;
32160199546178	first	\\xa9bf9c30b8b1101f9d96adac50feb943	"mx7zgmdm6c"	1798632044980
32160199396792	1a2c6d2fa94-1124-745ceb05f186ae39	\\xdf9a7b8d4dfa7304d12127105047d502	{"team":"room","preambles":[{"agent":"dan","preamble":"Be brief."}]}	1798632045205
32160199396792	1a2c6d2faa7-112b-280634f4df6c6ddf	\\x729e0293d3c55e80d7c4bc07fe2931a8	{"team":"api","preambles":[{"agent":"ann","preamble":"Never edit.\\n只读"}]}	1798632045224
32160199396792	1a2c6d30727-12b7-31360a760eec7e8	\\x778c5ce115fb97f8659c0a71132d9812	{"team":"plans","owners":["dave","local"]}	1798632048425
\.
COPY crewline.runners (agent_id, team_id, kind, spawner_id, depth, errand, device_id, holder, check_at, doubted, client, mode, cwd, branch, diffstat, conversation, turn_id, in_turn, question_id, halt, lent, blocked, problem, failures, retry_at, foreign_id, confines) FROM stdin;
32160200541532	32160200541469	supervised	\N	0	0	5351731858455877608	c06a9e93b06d35fd35f415ef7d767916	\N	0	codex	read-only	/tmp/righ4JZ7Y/api	main	\N	thread-1	\N	0	32160200584216	\N	0	0	\N	0	0	\N	0
32160203058465	32160200764685	supervised	\N	0	0	32160202969416	2cc20ae20622ba04c549817b662d652e	\N	0	codex	read-only	/tmp/rigNXXPCn/api	\N	\N	\N	\N	0	\N	\N	0	0	\N	0	0	\N	0
\.
COPY crewline.seats (agent_id, device_id, key, client, locator, conversation, cwd, branch, git_commit, last_asked, state, state_at, alerted, unrestricted, reports_turns, obstacle, turn, turn_open, turn_wake_id, turn_questions, wake_id, wake_at, failures, retry_at, problem, report_id, hold, routes, away_state) FROM stdin;
\.
COPY crewline.task_dependencies (task_id, needs_id) FROM stdin;
32160200054821	32160200034745
\.
COPY crewline.task_details (task_id, detail) FROM stdin;
32160200034745	\\x610062
\.
COPY crewline.task_notes (task_id, number, author_id, noted_at, text) FROM stdin;
32160200034745	1	32160199514408	1798632045410	\\x4e6f
\.
COPY crewline.tasks (id, team_id, "position", title, status, author_id, assignee_id, holder_id, trusted, pending, notes, lease, lease_ms, expires_at, updated_at) FROM stdin;
32160200054821	32160199514407	2	Second	open	32160199514408	32160199514408	\N	0	1	0	0	0	\N	1798632045366
32160200034745	32160199514407	9223370238222730397	First	failed	32160199514408	\N	32160199514408	0	0	1	1	600000	\N	1798632045410
\.
COPY crewline.team_owners (team_id, owner_id, joined_at, invited_from) FROM stdin;
32160200764685	32160200744052	1798632046075	\N
32160203159665	32160199396691	1798632048425	32160202969416
\.
COPY crewline.team_sections (owner_id, team_id, section) FROM stdin;
32160199396691	32160203097524	plans
32160199396691	32160203159665	dave/plans
\.
COPY crewline.teams (id, owner_id, name, name_key, device_id, root, last_seq, index_seq, created_at, shared) FROM stdin;
32160199847168	32160199396691	api-2	api-2	5351731858455877608	/tmp/righ4JZ7Y/api/.git	0	0	1798632045163	0
32160199859498	32160199396691	room	room	\N	\N	0	0	1798632045175	0
32160203038972	32160200744052	api	api	32160202969416	/tmp/rigNXXPCn/api/.git	0	0	1798632048280	0
32160203097524	32160199396691	old-plans	old-plans	\N	\N	0	0	1798632048337	0
32160203159665	32160200744052	plans	plans	\N	\N	0	0	1798632048398	1
32160199565456	32160199396691	web	web	\N	\N	1	1	1798632044888	0
32160199514407	32160199396691	api	api	\N	\N	8	8	1798632044838	0
32160200541469	32160199396691	runs	runs	\N	\N	2	2	1798632045841	0
32160200764685	32160200726713	shared	shared	\N	\N	1	1	1798632046059	1
\.
COPY crewline.tokens (hash, owner_id, agent_id, team_id, created_at, lasts_for, foreign_id, scope, device_id, expires_at, parent) FROM stdin;
\\xdc610193277b1bc5271482c93a7ccdd20c4102af2cc3160d33d957a9e470a82f	32160199396691	\N	\N	1798632044723	\N	\N	owner	\N	\N	\N
\\x1723a2adc6fccbf5a9dc1bfc15bd111185970f235e2654f9f5c24dd99f792c47	32160199396691	32160199514408	32160199514407	1798632044838	\N	\N	agent	\N	\N	\N
\\x95a30a5cf296c1e2575f3212e7be0a440e8a02c834d59e95dd1ed6246f7c1b44	32160199396691	32160199546178	32160199514407	1798632044869	\N	\N	agent	\N	\N	\N
\\x9a81ca027c2526d36c86057d28a66cf41b160efdfbe0182c722ab5712cbe73fa	32160199396691	32160199565718	32160199565456	1798632044888	\N	\N	agent	\N	\N	\N
\\x273daad545497f10695e0f117764493833cfdcf76f68157ef2dfd95bb372de7a	32160200726713	\N	\N	1798632046022	\N	\N	owner	\N	\N	\N
\\x5619149857dfc2dbb3148d71f090d23f5105ceedd3e2b4bc781b5e25ce3960d2	32160200744052	\N	\N	1798632046039	\N	\N	owner	\N	\N	\N
\\xd7893f4d40c3d32d62b8455ba8cadb43abe5c64c93548dcab213d0b565b94210	32160200726713	32160200804762	32160200764685	1798632046098	\N	\N	team	\N	\N	\N
\\x43e4c66402e67183ca031c5d19d4b819368d66307c28e75656e8547fe338d4c3	32160200744052	\N	\N	1798632048212	\N	\N	device	32160202969416	\N	\N
\\x677c72f1d3cf171c1c8044fbaab3849c0203d3e4e33df5d99a82ce15d68c4d1e	32160199396691	32160203097525	32160203097524	1798632048337	\N	\N	agent	\N	\N	\N
\.
COPY crewline.turn_outputs (agent_id, output) FROM stdin;
32160200541532	\\x446f6e650ae9878de8af950a
\.
COPY crewline.usage_events (agent_id, event_id, team_id, day, reported_at, conversation, turn, model, task, phase, input_tokens, output_tokens, cached_tokens, cost) FROM stdin;
32160200541532	wx7zgna4aa-0	32160200541469	20817	1798632045919	thread-1	wx7zgna4aa	\N	\N	\N	100	10	\N	\N
32160199565718	e1	32160199565456	20817	1798632046004	c	e1	\N	\N	review	7	\N	\N	\N
\.
COPY crewline.usage_marks (agent_id, conversation, counter, input_tokens, output_tokens, cached_tokens, cost) FROM stdin;
32160200541532	thread-1		100	10	0	0
32160199565718	c		7	0	0	0
\.
COPY crewline.worker_events (channel_id, seq, worker, kind, summary, reported_at, unread, untold, notice_id, has_message, message) FROM stdin;
32160199952684	1	a	milestone	重试	1798632045287	0	0	\N	1	\\x610062
32160199952684	2	c	milestone	重试	1798632045327	1	0	\N	1	\\x610062
\.
COPY crewline.workers (channel_id, name_key, name, declared, last_kind, last_at, quiet_since) FROM stdin;
32160199952684	b	b	1	\N	1798632045266	1798632045266
32160199952684	a	a	1	milestone	1798632045287	1798632045287
32160199952684	c	c	0	milestone	1798632045327	1798632045327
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
CREATE INDEX alerts_due ON crewline.alerts USING btree (owner_id, due_at);
CREATE INDEX audit_in_order ON crewline.audit USING btree (id);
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
CREATE INDEX paired_devices_due ON crewline.paired_devices USING btree (check_at) WHERE (check_at IS NOT NULL);
CREATE INDEX paired_devices_of_owner ON crewline.paired_devices USING btree (owner_id);
CREATE INDEX retry_keys_by_age ON crewline.retry_keys USING btree (created_at);
CREATE INDEX runners_due ON crewline.runners USING btree (check_at) WHERE (check_at IS NOT NULL);
CREATE INDEX runners_of_team ON crewline.runners USING btree (team_id);
CREATE INDEX seats_waiting ON crewline.seats USING btree (state_at) WHERE ((state = 'waiting'::text) AND (alerted = 0));
CREATE INDEX task_dependents ON crewline.task_dependencies USING btree (needs_id);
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
