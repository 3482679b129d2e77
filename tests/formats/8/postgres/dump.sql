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
CREATE TABLE crewline.approvals (
    id bigint NOT NULL,
    agent_id bigint NOT NULL,
    owner_id bigint NOT NULL,
    request_id text NOT NULL COLLATE pg_catalog."C",
    request bytea NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    denial bytea,
    asked_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    is_used bigint NOT NULL,
    notice_id bigint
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
    updated_at bigint NOT NULL,
    branch text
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
32380863277565	32380863277154	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798847536794	\N	\N	0
32380863461727	32380863277154	agent	32380863416357	\N	\N	1	2	0	\N	\N	0	1798847536974	\N	\N	0
32380863493447	32380863277154	agent	32380863493383	\N	\N	0	0	0	\N	\N	1	1798847537005	\N	\N	0
32380863855032	32380863277154	agent	32380863854845	custom	\N	0	0	0	\N	\N	0	1798847537358	\N	\N	0
32380863416712	32380863277154	agent	32380863416357	\N	\N	4	5	3862995670952574976	\N	\N	0	1798847536930	\N	\N	0
32380864187547	32380863277154	agent	32380863416357	custom	\N	1	1	0	\N	\N	0	1798847537683	\N	\N	0
32380864505343	32380863277154	agent	32380864505249	codex	\N	0	1	3862995673100058625	\N	\N	0	1798847537993	\N	\N	0
32380864781693	32380863277154	agent	32380864781355	codex	\N	1	1	3862995673100058625	\N	\N	0	1798847538263	\N	\N	0
32380863277564	32380863277154	human	\N	\N	\N	2	4	3862995673100058627	\N	\N	0	1798847536794	\N	\N	0
32380865040621	32380865040620	human	\N	\N	\N	0	0	0	\N	\N	0	1798847538516	\N	\N	0
32380865040732	32380865040620	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798847538516	\N	\N	0
32380865068241	32380865068240	human	\N	\N	\N	0	0	0	\N	\N	0	1798847538543	\N	\N	0
32380865068281	32380865068240	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798847538543	\N	\N	0
32380865162655	32380865040620	agent	32380865096957	\N	\N	1	1	0	\N	\N	0	1798847538635	\N	\N	1
32380867515566	32380865068240	agent	32380865096957	codex	\N	0	0	0	\N	\N	0	1798847540933	\N	\N	0
32380867553719	32380863277154	agent	32380867553718	\N	\N	0	0	0	\N	\N	0	1798847540970	\N	\N	0
\.
COPY crewline.alerts (id, owner_id, kind, agent_id, message_id, due_at) FROM stdin;
\.
COPY crewline.approvals (id, agent_id, owner_id, request_id, request, status, denial, asked_at, expires_at, is_used, notice_id) FROM stdin;
32380864878928	32380864781693	32380863277154	10bf5c59-9c4e-41d3-b609-c4b0bd51ba05	\\x7b22746f6f6c223a227368656c6c222c22636f6d6d616e64223a226d616b6520e9878de8af95227d	expired	\N	1798847538358	1798847538358	0	\N
\.
COPY crewline.audit (id, done_at, owner_id, actor, action, subject, refused) FROM stdin;
32380863416713	1798847536930	32380863277154	hub	issue_token	ann in api, token 4e227c18a1e5	0
32380863461728	1798847536974	32380863277154	hub	issue_token	Böb in api, token 4b76061c1b8d	0
32380863493512	1798847537005	32380863277154	hub	issue_token	zoe in web, token 432cdabe911e	0
32380863789105	1798847537294	32380863277154	token 81cc542690d3	mute	web/zoe	0
32380863891702	1798847537394	32380863277154	hub	set_preamble	dan in room	0
32380863917097	1798847537419	32380863277154	hub	set_preamble	ann in api	0
32380864695560	1798847538179	32380863277154	token 81cc542690d3	set_budget	ann in runs	0
32380864904510	1798847538383	32380863277154	hub	expire_approval	expired pxed0z5pag of ann in asks: shell make 重试	0
32380865040733	1798847538516	32380863277154	hub	add_owner	alice, token dc28e3361b6d	0
32380865068282	1798847538543	32380863277154	hub	add_owner	dave, token cf919bd72e39	0
32380865097062	1798847538571	32380865040620	token dc28e3361b6d	invite	shared, token 5c6f97fe74d0	0
32380865125469	1798847538599	32380865068240	token cf919bd72e39	join_team	shared, token 5c6f97fe74d0	0
32380865162656	1798847538635	32380865040620	token dc28e3361b6d	issue_token	eve in shared, token 0f0ea3f1f287, with other owners' mail	0
32380865371319	1798847538839	32380865068240	token cf919bd72e39	approve_device	vm at 127.0.0.1, approved for dave	0
32380867397063	1798847540817	32380865068240	device dxed11jh4b	pair	vm at 127.0.0.1	0
32380867553720	1798847540970	32380863277154	hub	issue_token	fay in plans, token 2eb40d391a9e	0
32380867624425	1798847541039	32380865068240	device dxed11jh4b	invite	plans, token 80d6eb0cf1a7	0
32380867657055	1798847541071	32380863277154	hub	join_team	plans, token 80d6eb0cf1a7	0
\.
COPY crewline.budgets (team_id, agent_id, tokens, cost, told_day) FROM stdin;
32380864505249	32380864505343	\N	2500000	0
\.
COPY crewline.channel_tokens (channel_id, hash) FROM stdin;
32380863970464	\\x0a7b1673412187f629e28799ebb1bf2f03a183960aeb585e2d24ff40f09c71fd
\.
COPY crewline.channels (id, team_id, name, coordinator_id, last_seq, unread, kept, finished, active_at, urgent_at, urgent_hops) FROM stdin;
32380863970464	32380863493383	release-a127ecf6	32380863493447	2	1	1	0	1798847537550	\N	0
\.
COPY crewline.conversations (device_id, client, conversation, agent_id, used_at) FROM stdin;
\.
COPY crewline.deliveries (message_id, agent_id, "position", team_id, sender_id, purpose, stage, may_wake, trusted, by_agent, for_label, redelivered, hops, wakes, wake_id, carried_by, route, ending, ending_id, due_at, woken_at, read_at, done_at, preamble, screen_lines, truncated, foreign_id) FROM stdin;
32380863556023	32380863416712	1	32380863416357	32380863461727	question	done	1	0	1	0	0	3862995670952574976	0	\N	\N	\N	answered	32380863597966	\N	\N	1798847537107	1798847537107	\N	\N	0	\N
32380863626441	32380863416712	2	32380863416357	32380863461727	plain	fresh	1	0	1	0	0	3862995673100058624	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32380863651121	32380863416712	3	32380863416357	32380863493447	plain	quiet	0	0	1	0	0	3862995673100058624	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32380863676780	32380863277564	1	32380863416357	32380863416712	plain	fresh	1	0	1	0	0	3862995670952574976	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32380863705329	32380863416712	4	32380863416357	32380863277564	plain	fresh	1	1	0	0	0	3862995673100058625	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32380863705329	32380863461727	2	32380863416357	32380863277564	plain	fresh	1	1	0	0	0	3862995670952574977	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32380863597966	32380863461727	1	32380863416357	32380863416712	outcome	read	1	1	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	1798847537274	\N	\N	\N	0	\N
32380863945762	32380863416712	5	32380863416357	32380863461727	plain	fresh	1	0	1	0	0	3862995673100058624	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	Never edit.\n只读	\N	0	\N
32380864436369	32380864187547	1	32380863416357	32380863416712	question	fresh	1	0	1	0	0	3862995670952574976	0	\N	\N	\N	gone	\N	\N	\N	\N	\N	\N	\N	0	\N
32380864561654	32380864505343	1	32380864505249	32380863277564	question	done	1	1	0	0	0	3862995673100058625	1	32380864570758	32380864570758	headless	answered	32380864639101	\N	1798847538057	1798847538103	1798847538124	\N	\N	0	\N
32380864639101	32380863277564	2	32380864505249	32380864505343	outcome	done	1	1	1	0	0	3862995673100058627	0	\N	\N	\N	\N	\N	\N	\N	1798847538145	1798847538145	\N	\N	0	\N
32380864878929	32380863277564	3	32380864781355	32380863277565	plain	quiet	0	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
32380864938113	32380863277564	4	32380864781355	32380863277565	outcome	done	1	1	0	0	0	3862995673100058625	0	\N	\N	\N	\N	\N	\N	\N	1798847538455	1798847538455	\N	\N	0	\N
32380864825735	32380864781693	1	32380864781355	32380863277564	question	fresh	1	1	0	0	1	3862995673100058625	0	\N	\N	headless	unanswered	32380864938113	\N	1798847538313	\N	\N	\N	\N	0	\N
32380865196298	32380865162655	1	32380865096957	32380865068241	plain	fresh	1	0	1	0	0	3862995673100058624	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	32380865068240
\.
COPY crewline.devices (id, owner_id, created_at) FROM stdin;
7242838974699800782	32380863277154	1798847537347
32380863277154	32380863277154	1798847537993
32380867396747	32380865068240	1798847540817
32380865068240	32380865068240	1798847540933
\.
COPY crewline.foreign_conversations (agent_id, owner_id, conversation) FROM stdin;
\.
COPY crewline.format (version) FROM stdin;
8
\.
COPY crewline.hub_keys (id, seed) FROM stdin;
1	\\xb74451cc5f04f75ffb710ed6c015395fa1e2ae04309049376fc270e6e603b623
\.
COPY crewline.mcp_bindings (hash, agent_id, via, held_until) FROM stdin;
\.
COPY crewline.mcp_cancellations (hash, cancelled_at) FROM stdin;
\.
COPY crewline.members (team_id, agent_id, name, name_key, naming, role, remark, preamble, preamble_count, borrowed) FROM stdin;
32380863416357	32380863461727	Böb	böb	chosen	\N	\N	\N	0	0
32380863493383	32380863493447	zoe	zoe	chosen	\N	\N	\N	0	0
32380863854845	32380863855032	dan	dan	chosen	\N	Owns docs	Be brief.	0	0
32380863416357	32380863416712	ann	ann	chosen	reviewer	Owns auth	Never edit.\n只读	1	0
32380863416357	32380864187547	cat	cat	chosen	\N	\N	\N	0	0
32380864505249	32380864505343	ann	ann	chosen	\N	\N	\N	0	0
32380864781355	32380864781693	ann	ann	chosen	\N	\N	\N	0	0
32380865096957	32380865162655	eve	eve	chosen	\N	\N	\N	0	0
32380865096957	32380867515566	box	box	chosen	\N	\N	\N	0	0
32380867553718	32380867553719	fay	fay	chosen	\N	\N	\N	0	0
\.
COPY crewline.message_grams (message_id, team_id, seq, grams) FROM stdin;
32380863651121	32380863493383	1	{-841344583,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
32380863556023	32380863416357	1	{-762701037,6250868,6383205,6386728,6648946,6710591,7497076,7502175,7561574,7612457,7631481,7954273,8883688,9300143,15249301,15304589}
32380863597966	32380863416357	2	{-762701037,6648622,7955827}
32380863626441	32380863416357	3	{-762701037,61599,1792818,2386031,3303936,5976682,6300776,6844269,6947056,7169376,7302501,10462848,15769510}
32380863651121	32380863416357	4	{-762701037,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
32380863676780	32380863416357	5	{-762701037,6711662,6841700,6909545,6910824,7235955,7563365}
32380863705329	32380863416357	6	{-762701037,6648441,6649445,7302757,7502191,7759218,7958382}
32380863945762	32380863416357	7	{-762701037,6384994,6450277,6644077,6911080,7168620,7369317,7497057,7825780}
32380864436369	32380863416357	8	{-762701037,6648421,6841714,6909036,7497023,7566441,7628901,7629164}
32380864561654	32380864505249	1	{-1874459769}
32380864639101	32380864505249	2	{-1874459769,6582126,7302757}
32380864825735	32380864781355	1	{-8880348}
32380864878929	32380864781355	2	{-8880348,3177013,3502177,6316914,6383406,6384485,6385262,6385776,6386539,6448487,6517349,6566010,6644784,6645609,6646892,6648429,6649708,6713202,6714732,6777198,6841708,6844279,6909541,6909555,6909806,6910835,7104878,7105582,7168363,7170419,7238458,7302700,7304805,7305075,7364967,7366002,7368818,7369327,7370853,7497079,7499113,7499638,7563365,7563375,7563631,7564147,7566185,7695468,7759200,7826537,7890276,8009072,8883688,9300143,15249301,15304589}
32380864938113	32380864781355	3	{-8880348,2650984,3177012,3302199,3420771,6316914,6383457,6383982,6384485,6385252,6385262,6385267,6450287,6514789,6515557,6517349,6566010,6579566,6644587,6644782,6644784,6644794,6646892,6647401,6647924,6648421,6648429,6648692,6648693,6649708,6775145,6841699,6841708,6844279,6907236,6907251,6909486,6909541,6909806,6910835,7038308,7038320,7104878,7106403,7168363,7170419,7174245,7233902,7235941,7237216,7238519,7299947,7304562,7305075,7366002,7369772,7435621,7497060,7497075,7497079,7498085,7499113,7499308,7563365,7563375,7563631,7566185,7566441,7566701,7567205,7628901,7629167,7631465,7632242,7693683,7695717,7695969,7697006,7823731,7824754,7826537,7890276,7958389,8008754,8883688,9300143,9775406,11506985,15249301,15304589}
32380865196298	32380865096957	1	{-331109990,6646119,6713202,6907758,7303781,7497065}
\.
COPY crewline.messages (id, owner_id, team_id, seq, guest_team_id, guest_seq, thread_id, sender_id, address, question, reply_to, implicit, sent_at, cwd, branch, git_commit, body) FROM stdin;
32380863556023	32380863277154	32380863416357	1	\N	\N	32380863556023	32380863461727	ann	1	\N	0	1798847537066	/src/api	main	0123456789ab	\\xe9878de8af952072657472795f6174282920736166653f
32380863597966	32380863277154	32380863416357	2	\N	\N	32380863556023	32380863416712	Böb	0	32380863556023	0	1798847537107	\N	\N	\N	\\x5965732e
32380863626441	32380863277154	32380863416357	3	\N	\N	32380863626441	32380863461727	@reviewer	0	\N	0	1798847537135	\N	\N	\N	\\x6024484f4d45600d0a1b5b324a00f09fa680
32380863651121	32380863277154	32380863416357	4	32380863493383	1	32380863651121	32380863493447	ann	0	\N	0	1798847537159	\N	\N	\N	\\x46726f6d20616e6f74686572207465616d
32380863676780	32380863277154	32380863416357	5	\N	\N	32380863676780	32380863416712	human	0	\N	0	1798847537184	\N	\N	\N	\\x46696e6973686564
32380863705329	32380863277154	32380863416357	6	\N	\N	32380863705329	32380863277564	all	0	\N	0	1798847537212	\N	\N	\N	\\x546f2065766572796f6e65
32380863945762	32380863277154	32380863416357	7	\N	\N	32380863945762	32380863461727	ann	0	\N	0	1798847537447	\N	\N	\N	\\x57697468206120707265616d626c65
32380864436369	32380863277154	32380863416357	8	\N	\N	32380864436369	32380863416712	cat	1	\N	0	1798847537926	\N	\N	\N	\\x5374696c6c2074686572653f
32380864561654	32380863277154	32380864505249	1	\N	\N	32380864561654	32380863277564	ann	1	\N	0	1798847538048	\N	\N	\N	\\x476f
32380864639101	32380863277154	32380864505249	2	\N	\N	32380864561654	32380864505343	human	0	32380864561654	1	1798847538124	/tmp/rigkz76Rq/api	main	380329a2397f	\\x446f6e65
32380864825735	32380863277154	32380864781355	1	\N	\N	32380864825735	32380863277564	ann	1	\N	0	1798847538306	\N	\N	\N	\\x476f
32380864878929	32380863277154	32380864781355	2	\N	\N	32380864878929	32380863277565	human	0	\N	0	1798847538358	\N	\N	\N	\\x616e6e2061736b7320666f722061207065726d697373696f6e2c2061732070786564307a357061672e2060637265776c696e6520617070726f7665602073686f777320697420696e2066756c6c2e20497420626567696e733a207368656c6c206d616b6520e9878de8af95
32380864938113	32380863277154	32380864781355	3	\N	\N	32380864825735	32380863277565	human	0	32380864825735	0	1798847538416	\N	\N	\N	\\x596f7572207175657374696f6e206d786564307a34326337206973206b6570742c20756e616e7377657265642e20616e6e20697320626c6f636b65643a206974207761732064656e6965642061207065726d697373696f6e20287368656c6c206d616b6520e9878de8af95292e2060637265776c696e6520636865636b20616e6e602073686f777320746865207475726e2c20616e642060637265776c696e6520726573756d6520616e6e6020747269657320616761696e2e
32380865196298	32380865068240	32380865096957	1	\N	\N	32380865196298	32380865068241	eve	0	\N	0	1798847538668	\N	\N	\N	\\x466f726569676e
\.
COPY crewline.owners (id, name, created_at) FROM stdin;
32380863277154	local	1798847536794
32380865040620	alice	1798847538516
32380865068240	dave	1798847538543
\.
COPY crewline.paired_devices (id, owner_id, name, paired_at, seen_at, check_at, doubted) FROM stdin;
32380867396747	32380865068240	vm	1798847540817	1798847540817	1798847630817	0
\.
COPY crewline.pairings (user_code, hash, name, address, expires_at, polled_at, owner_id, denied) FROM stdin;
\.
COPY crewline.panes (agent_id, device_id, key, label, locator) FROM stdin;
32380863855032	7242838974699800782	pane:28214:cc93a4d80006613b	%0	{"pane":{"server":{"program":"tmux","socket":"/tmp/rigkz76Rq/tmux/tmux-0/default"},"server_pid":28213,"id":"%0","root":{"pid":28214,"stamp":14741307252934074683},"tty":"/dev/pts/0"},"has_tools":false}
\.
COPY crewline.pokes (id, device_id, seat_key, taken, result, created_at) FROM stdin;
\.
COPY crewline.probes (id, padding) FROM stdin;
\.
COPY crewline.recent_wakes (agent_id, wake_id, at) FROM stdin;
\.
COPY crewline.retry_keys (agent_id, key, fingerprint, result, created_at) FROM stdin;
32380863461727	first	\\xa9bf9c30b8b1101f9d96adac50feb943	"mxed0xzf69"	1798847537135
32380863277564	1a2d3ab20f0-6e49-f45b5449853e4866	\\xdf9a7b8d4dfa7304d12127105047d502	{"team":"room","preambles":[{"agent":"dan","preamble":"Be brief."}]}	1798847537394
32380863277564	1a2d3ab2108-6e50-fe94bccd6b6d473d	\\x729e0293d3c55e80d7c4bc07fe2931a8	{"team":"api","preambles":[{"agent":"ann","preamble":"Never edit.\\n只读"}]}	1798847537419
32380863277564	1a2d3ab2f4c-6fba-954eb864ed0644e0	\\x5d0c8278a27273c4fa278377d5d0b7b1	{"team":"plans","owners":["dave","local"]}	1798847541071
\.
COPY crewline.runners (agent_id, team_id, kind, spawner_id, depth, errand, device_id, holder, check_at, doubted, client, mode, cwd, branch, diffstat, conversation, turn_id, in_turn, question_id, halt, lent, blocked, problem, failures, retry_at, foreign_id, confines) FROM stdin;
32380864505343	32380864505249	supervised	\N	0	0	7242838974699800782	46d4575a02024be7ef2364571f4d3908	\N	0	codex	read-only	/tmp/rigkz76Rq/api	main	\N	thread-1	\N	0	32380864561654	\N	0	0	\N	0	0	\N	0
32380864781693	32380864781355	supervised	\N	0	0	7242838974699800782	a5dc2edaa4b7997fa5bc222f28603d6b	\N	0	codex	write	/tmp/rigkz76Rq/api	main	\N	thread-1	\N	0	32380864825735	\N	0	1	shell make 重试	0	0	\N	0
32380867515566	32380865096957	supervised	\N	0	0	32380867396747	f6485d7c522ec1d57451b5bad8fa64fa	\N	0	codex	read-only	/tmp/rigchyAfG/api	\N	\N	\N	\N	0	\N	\N	0	0	\N	0	0	\N	0
\.
COPY crewline.seats (agent_id, device_id, key, client, locator, conversation, cwd, branch, git_commit, last_asked, state, state_at, alerted, unrestricted, reports_turns, obstacle, turn, turn_open, turn_wake_id, turn_questions, wake_id, wake_at, failures, retry_at, problem, report_id, hold, routes, away_state, cause, resets_at, blocked_at) FROM stdin;
\.
COPY crewline.task_dependencies (task_id, needs_id) FROM stdin;
32380864104464	32380864077178
\.
COPY crewline.task_details (task_id, detail) FROM stdin;
32380864077178	\\x610062
\.
COPY crewline.task_notes (task_id, number, author_id, noted_at, text) FROM stdin;
32380864077178	1	32380863416712	1798847537659	\\x4e6f
\.
COPY crewline.tasks (id, team_id, "position", title, status, author_id, assignee_id, holder_id, trusted, pending, notes, lease, lease_ms, expires_at, updated_at, branch) FROM stdin;
32380864104464	32380863416357	2	Second	open	32380863416712	32380863416712	\N	0	1	0	0	0	\N	1798847537602	\N
32380864077178	32380863416357	9223370238007238148	First	failed	32380863416712	\N	32380863416712	0	0	1	1	600000	\N	1798847537659	\N
\.
COPY crewline.team_owners (team_id, owner_id, joined_at, invited_from) FROM stdin;
32380865096957	32380865068240	1798847538599	\N
32380867624424	32380863277154	1798847541071	32380867396747
\.
COPY crewline.team_sections (owner_id, team_id, section) FROM stdin;
32380863277154	32380867553718	plans
32380863277154	32380867624424	dave/plans
\.
COPY crewline.teams (id, owner_id, name, name_key, device_id, root, last_seq, index_seq, created_at, shared) FROM stdin;
32380863843513	32380863277154	api-2	api-2	7242838974699800782	/tmp/rigkz76Rq/api/.git	0	0	1798847537347	0
32380863854845	32380863277154	room	room	\N	\N	0	0	1798847537358	0
32380867489117	32380865068240	api	api	32380867396747	/tmp/rigchyAfG/api/.git	0	0	1798847540907	0
32380867553718	32380863277154	old-plans	old-plans	\N	\N	0	0	1798847540970	0
32380867624424	32380865068240	plans	plans	\N	\N	0	0	1798847541039	1
32380863493383	32380863277154	web	web	\N	\N	1	1	1798847537005	0
32380863416357	32380863277154	api	api	\N	\N	8	8	1798847536930	0
32380864505249	32380863277154	runs	runs	\N	\N	2	2	1798847537993	0
32380864781355	32380863277154	asks	asks	\N	\N	3	3	1798847538263	0
32380865096957	32380865040620	shared	shared	\N	\N	1	1	1798847538571	1
\.
COPY crewline.tokens (hash, owner_id, agent_id, team_id, created_at, lasts_for, foreign_id, scope, device_id, expires_at, parent) FROM stdin;
\\x81cc542690d3add556a85e85757750ec259d239a105ea332aa933f4abaabce64	32380863277154	\N	\N	1798847536794	\N	\N	owner	\N	\N	\N
\\x4e227c18a1e57465cb5918682be88797694a629a5d180b26e659a33a09336575	32380863277154	32380863416712	32380863416357	1798847536930	\N	\N	agent	\N	\N	\N
\\x4b76061c1b8dab3b3ea02ce54774dae13a885b4aaaa675ec700e6567084b7648	32380863277154	32380863461727	32380863416357	1798847536974	\N	\N	agent	\N	\N	\N
\\x432cdabe911e113174dd294ee7e7a1679a092c89e4f609187646270eea99fdee	32380863277154	32380863493447	32380863493383	1798847537005	\N	\N	agent	\N	\N	\N
\\xdc28e3361b6d83b4b24afda85e99f6be7ef50c2670c52c3f09a4738497a26a19	32380865040620	\N	\N	1798847538516	\N	\N	owner	\N	\N	\N
\\xcf919bd72e39732387749d9a618fb1e6c1c509a4b8777a51b0a34e012ea6b1ed	32380865068240	\N	\N	1798847538543	\N	\N	owner	\N	\N	\N
\\x0f0ea3f1f287876428640c5dc644fce6784e701bd128c10a3504936f095813f4	32380865040620	32380865162655	32380865096957	1798847538635	\N	\N	team	\N	\N	\N
\\x852803d1aa6ab4263c6924deae1689236ba3afeaf83cd40f7dec09e81ef1ccf8	32380865068240	\N	\N	1798847540817	\N	\N	device	32380867396747	\N	\N
\\x2eb40d391a9e2d9148ec1d47588c780bd6b2e814d2487adee02b7f6cc1de3edc	32380863277154	32380867553719	32380867553718	1798847540970	\N	\N	agent	\N	\N	\N
\.
COPY crewline.turn_outputs (agent_id, output) FROM stdin;
32380864505343	\\xe9878de8af950a446f6e650a
32380864781693	\\x202061736b7320666f7220617070726f76616c3a207368656c6c206d616b6520e9878de8af950a202064656e6965643a207368656c6c206d616b6520e9878de8af950a446f6e650a
\.
COPY crewline.usage_events (agent_id, event_id, team_id, day, reported_at, conversation, turn, model, task, phase, input_tokens, output_tokens, cached_tokens, cost) FROM stdin;
32380864505343	wxed0yw9c6-0	32380864505249	20819	1798847538116	thread-1	wxed0yw9c6	\N	\N	\N	100	10	\N	\N
32380864781693	wxed0z495s-0	32380864781355	20819	1798847538405	thread-1	wxed0z495s	\N	\N	\N	100	10	\N	\N
32380863493447	e1	32380863493383	20819	1798847538490	c	e1	\N	\N	review	7	\N	\N	\N
\.
COPY crewline.usage_marks (agent_id, conversation, counter, input_tokens, output_tokens, cached_tokens, cost, used_at) FROM stdin;
32380863493447	c		7	0	0	0	1798847538490
\.
COPY crewline.worker_events (channel_id, seq, worker, kind, summary, reported_at, unread, untold, notice_id, has_message, message) FROM stdin;
32380863970464	1	a	milestone	重试	1798847537499	0	0	\N	1	\\x610062
32380863970464	2	c	milestone	重试	1798847537550	1	0	\N	1	\\x610062
\.
COPY crewline.workers (channel_id, name_key, name, declared, last_kind, last_at, quiet_since) FROM stdin;
32380863970464	b	b	1	\N	1798847537471	1798847537471
32380863970464	a	a	1	milestone	1798847537499	1798847537499
32380863970464	c	c	0	milestone	1798847537550	1798847537550
\.
ALTER TABLE ONLY crewline.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);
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
CREATE INDEX approvals_of_agent ON crewline.approvals USING btree (agent_id);
CREATE INDEX approvals_of_owner ON crewline.approvals USING btree (owner_id);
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
ALTER TABLE ONLY crewline.approvals
    ADD CONSTRAINT approvals_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES crewline.agents(id);
ALTER TABLE ONLY crewline.approvals
    ADD CONSTRAINT approvals_owner_id_fkey FOREIGN KEY (owner_id) REFERENCES crewline.owners(id);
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
