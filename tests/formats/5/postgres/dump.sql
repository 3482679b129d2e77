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
    joined_at bigint NOT NULL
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
31902295712118	31902295712116	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798380185656	\N	\N	0
31902295893088	31902295712116	agent	31902295750997	\N	\N	1	2	0	\N	\N	0	1798380185833	\N	\N	0
31902295919079	31902295712116	agent	31902295919078	\N	\N	0	0	0	\N	\N	1	1798380185858	\N	\N	0
31902296271148	31902295712116	agent	31902296271147	custom	\N	0	0	0	\N	\N	0	1798380186202	\N	\N	0
31902295862303	31902295712116	agent	31902295750997	\N	\N	4	5	0	\N	\N	0	1798380185803	\N	\N	0
31902296620362	31902295712116	agent	31902295750997	custom	\N	1	1	0	\N	\N	0	1798380186543	\N	\N	0
31902296868299	31902295712116	agent	31902296868089	codex	\N	0	1	0	\N	\N	0	1798380186785	\N	\N	0
31902295712117	31902295712116	human	\N	\N	\N	1	2	1	\N	\N	0	1798380185656	\N	\N	0
31902297119983	31902297119956	human	\N	\N	\N	0	0	0	\N	\N	0	1798380187031	\N	\N	0
31902297120025	31902297119956	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798380187031	\N	\N	0
31902297144673	31902297144672	human	\N	\N	\N	0	0	0	\N	\N	0	1798380187055	\N	\N	0
31902297144752	31902297144672	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798380187055	\N	\N	0
31902297226687	31902297119956	agent	31902297170030	\N	\N	1	1	0	\N	\N	0	1798380187135	\N	\N	1
31902299625565	31902297144672	agent	31902297170030	codex	\N	0	0	0	\N	\N	0	1798380189478	\N	\N	0
\.
COPY crewline.alerts (id, owner_id, kind, agent_id, message_id, due_at) FROM stdin;
\.
COPY crewline.audit (id, done_at, owner_id, actor, action, subject, refused) FROM stdin;
31902295862628	1798380185803	31902295712116	hub	issue_token	ann in api, token 66f963bc50fe	0
31902295893493	1798380185833	31902295712116	hub	issue_token	Böb in api, token af2aa15a8cd8	0
31902295919080	1798380185858	31902295712116	hub	issue_token	zoe in web, token c3232d56900d	0
31902296201598	1798380186134	31902295712116	token 5e5c2684c66c	mute	web/zoe	0
31902296311860	1798380186242	31902295712116	hub	set_preamble	dan in room	0
31902296336599	1798380186266	31902295712116	hub	set_preamble	ann in api	0
31902297059423	1798380186972	31902295712116	token 5e5c2684c66c	set_budget	ann in runs	0
31902297120026	1798380187031	31902295712116	hub	add_owner	alice, token 8b803e86bc22	0
31902297144753	1798380187055	31902295712116	hub	add_owner	dave, token 3edb1a39da6e	0
31902297170375	1798380187080	31902297119956	token 8b803e86bc22	invite	shared, token 5540f0e80322	0
31902297195854	1798380187105	31902297144672	token 3edb1a39da6e	join_team	shared, token 5540f0e80322	0
31902297226688	1798380187135	31902297119956	token 8b803e86bc22	issue_token	eve in shared, token b90cea4065d1, with other owners' mail	0
31902297412067	1798380187316	31902297144672	token 3edb1a39da6e	approve_device	vm at 127.0.0.1, approved for dave	0
31902299439483	1798380189296	31902297144672	device dx0fakkgbt	pair	vm at 127.0.0.1	0
\.
COPY crewline.budgets (team_id, agent_id, tokens, cost, told_day) FROM stdin;
31902296868089	31902296868299	\N	2500000	0
\.
COPY crewline.channel_tokens (channel_id, hash) FROM stdin;
31902296390898	\\x7552d3895235447c621efd845e66e19bb2023e0d1cf43f9c5ef9be713f85a2d1
\.
COPY crewline.channels (id, team_id, name, coordinator_id, last_seq, unread, kept, finished, active_at, urgent_at, urgent_hops) FROM stdin;
31902296390898	31902295919078	release-b4f3d265	31902295919079	2	1	1	0	1798380186399	\N	0
\.
COPY crewline.conversations (device_id, client, conversation, agent_id) FROM stdin;
\.
COPY crewline.deliveries (message_id, agent_id, "position", team_id, sender_id, purpose, stage, may_wake, trusted, by_agent, for_label, redelivered, hops, wakes, wake_id, carried_by, route, ending, ending_id, due_at, woken_at, read_at, done_at, preamble, screen_lines, truncated, foreign_id) FROM stdin;
31902295974310	31902295862303	1	31902295750997	31902295893088	question	done	1	0	1	0	0	0	0	\N	\N	\N	answered	31902296009168	\N	\N	1798380185946	1798380185946	\N	\N	0	\N
31902296037763	31902295862303	2	31902295750997	31902295893088	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
31902296067226	31902295862303	3	31902295750997	31902295919079	plain	quiet	0	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
31902296095756	31902295712117	1	31902295750997	31902295862303	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
31902296120573	31902295862303	4	31902295750997	31902295712117	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
31902296120573	31902295893088	2	31902295750997	31902295712117	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	\N
31902296009168	31902295893088	1	31902295750997	31902295862303	outcome	read	1	1	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	1798380186114	\N	\N	\N	0	\N
31902296364158	31902295862303	5	31902295750997	31902295893088	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	Never edit.\n只读	\N	0	\N
31902296809959	31902296620362	1	31902295750997	31902295862303	question	fresh	1	0	1	0	0	0	0	\N	\N	\N	gone	\N	\N	\N	\N	\N	\N	\N	0	\N
31902296925549	31902296868299	1	31902296868089	31902295712117	question	done	1	1	0	0	0	0	1	31902296934551	31902296934551	headless	answered	31902296987009	\N	1798380186850	1798380186901	1798380186901	\N	\N	0	\N
31902296987009	31902295712117	2	31902296868089	31902296868299	outcome	done	1	1	1	0	0	1	0	\N	\N	\N	\N	\N	\N	\N	1798380186917	1798380186917	\N	\N	0	\N
31902297258347	31902297226687	1	31902297170030	31902297144673	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0	31902297144672
\.
COPY crewline.devices (id, owner_id, created_at) FROM stdin;
4063299033063340427	31902295712116	1798380185694
31902295712116	31902295712116	1798380186785
31902299439482	31902297144672	1798380189296
31902297144672	31902297144672	1798380189478
\.
COPY crewline.foreign_conversations (agent_id, owner_id, conversation) FROM stdin;
\.
COPY crewline.format (version) FROM stdin;
5
\.
COPY crewline.hub_keys (id, seed) FROM stdin;
1	\\x07aca5f98c6440a534391dd3300a1d4b186873d54f689bf4ae5b66123d281c28
\.
COPY crewline.mcp_bindings (hash, agent_id, via, held_until) FROM stdin;
\.
COPY crewline.mcp_cancellations (hash, cancelled_at) FROM stdin;
\.
COPY crewline.members (team_id, agent_id, name, name_key, naming, role, remark, preamble, preamble_count, borrowed) FROM stdin;
31902295750997	31902295893088	Böb	böb	chosen	\N	\N	\N	0	0
31902295919078	31902295919079	zoe	zoe	chosen	\N	\N	\N	0	0
31902296271147	31902296271148	dan	dan	chosen	\N	Owns docs	Be brief.	0	0
31902295750997	31902295862303	ann	ann	chosen	reviewer	Owns auth	Never edit.\n只读	1	0
31902295750997	31902296620362	cat	cat	chosen	\N	\N	\N	0	0
31902296868089	31902296868299	ann	ann	chosen	\N	\N	\N	0	0
31902297170030	31902297226687	eve	eve	chosen	\N	\N	\N	0	0
31902297170030	31902299625565	box	box	chosen	\N	\N	\N	0	0
\.
COPY crewline.message_grams (message_id, team_id, seq, grams) FROM stdin;
31902296067226	31902295919078	1	{-302181088,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31902295974310	31902295750997	1	{-130570387,6250868,6383205,6386728,6648946,6710591,7497076,7502175,7561574,7612457,7631481,7954273,8883688,9300143,15249301,15304589}
31902296009168	31902295750997	2	{-130570387,6648622,7955827}
31902296037763	31902295750997	3	{-130570387,61599,1792818,2386031,3303936,5976682,6300776,6844269,6947056,7169376,7302501,10462848,15769510}
31902296067226	31902295750997	4	{-130570387,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31902296095756	31902295750997	5	{-130570387,6711662,6841700,6909545,6910824,7235955,7563365}
31902296120573	31902295750997	6	{-130570387,6648441,6649445,7302757,7502191,7759218,7958382}
31902296364158	31902295750997	7	{-130570387,6384994,6450277,6644077,6911080,7168620,7369317,7497057,7825780}
31902296809959	31902295750997	8	{-130570387,6648421,6841714,6909036,7497023,7566441,7628901,7629164}
31902296925549	31902296868089	1	{-1271121319}
31902296987009	31902296868089	2	{-1271121319,6582126,7302757}
31902297258347	31902297170030	1	{-1579403080,6646119,6713202,6907758,7303781,7497065}
\.
COPY crewline.messages (id, owner_id, team_id, seq, guest_team_id, guest_seq, thread_id, sender_id, address, question, reply_to, implicit, sent_at, cwd, branch, git_commit, body) FROM stdin;
31902295974310	31902295712116	31902295750997	1	\N	\N	31902295974310	31902295893088	ann	1	\N	0	1798380185912	/src/api	main	0123456789ab	\\xe9878de8af952072657472795f6174282920736166653f
31902296009168	31902295712116	31902295750997	2	\N	\N	31902295974310	31902295862303	Böb	0	31902295974310	0	1798380185946	\N	\N	\N	\\x5965732e
31902296037763	31902295712116	31902295750997	3	\N	\N	31902296037763	31902295893088	@reviewer	0	\N	0	1798380185974	\N	\N	\N	\\x6024484f4d45600d0a1b5b324a00f09fa680
31902296067226	31902295712116	31902295750997	4	31902295919078	1	31902296067226	31902295919079	ann	0	\N	0	1798380186003	\N	\N	\N	\\x46726f6d20616e6f74686572207465616d
31902296095756	31902295712116	31902295750997	5	\N	\N	31902296095756	31902295862303	human	0	\N	0	1798380186031	\N	\N	\N	\\x46696e6973686564
31902296120573	31902295712116	31902295750997	6	\N	\N	31902296120573	31902295712117	all	0	\N	0	1798380186055	\N	\N	\N	\\x546f2065766572796f6e65
31902296364158	31902295712116	31902295750997	7	\N	\N	31902296364158	31902295893088	ann	0	\N	0	1798380186293	\N	\N	\N	\\x57697468206120707265616d626c65
31902296809959	31902295712116	31902295750997	8	\N	\N	31902296809959	31902295862303	cat	1	\N	0	1798380186728	\N	\N	\N	\\x5374696c6c2074686572653f
31902296925549	31902295712116	31902296868089	1	\N	\N	31902296925549	31902295712117	ann	1	\N	0	1798380186841	\N	\N	\N	\\x476f
31902296987009	31902295712116	31902296868089	2	\N	\N	31902296925549	31902296868299	human	0	31902296925549	1	1798380186901	/tmp/rigyTQ0YE/api	main	2df0cce8615d	\\x446f6e65
31902297258347	31902297144672	31902297170030	1	\N	\N	31902297258347	31902297144673	eve	0	\N	0	1798380187166	\N	\N	\N	\\x466f726569676e
\.
COPY crewline.owners (id, name, created_at) FROM stdin;
31902295712116	local	1798380185656
31902297119956	alice	1798380187031
31902297144672	dave	1798380187055
\.
COPY crewline.paired_devices (id, owner_id, name, paired_at, seen_at, check_at, doubted) FROM stdin;
31902299439482	31902297144672	vm	1798380189296	1798380189296	1798380279296	0
\.
COPY crewline.pairings (user_code, hash, name, address, expires_at, polled_at, owner_id, denied) FROM stdin;
\.
COPY crewline.panes (agent_id, device_id, key, label, locator) FROM stdin;
31902296271148	4063299033063340427	pane:18290:9a323a7a00159beb	%0	{"pane":{"server":{"program":"tmux","socket":"/tmp/rigyTQ0YE/tmux/tmux-0/default"},"server_pid":18289,"id":"%0","root":{"pid":18290,"stamp":11111007526338272235},"tty":"/dev/pts/1"},"has_tools":false}
\.
COPY crewline.pokes (id, device_id, seat_key, taken, result, created_at) FROM stdin;
\.
COPY crewline.probes (id, padding) FROM stdin;
\.
COPY crewline.recent_wakes (agent_id, wake_id, at) FROM stdin;
\.
COPY crewline.retry_keys (agent_id, key, fingerprint, result, created_at) FROM stdin;
31902295893088	first	\\xa9bf9c30b8b1101f9d96adac50feb943	"mx0fagbpc3"	1798380185974
31902295712117	1a2b7cfea80-4785-b3d366f07efed287	\\xdf9a7b8d4dfa7304d12127105047d502	{"team":"room","preambles":[{"agent":"dan","preamble":"Be brief."}]}	1798380186242
31902295712117	1a2b7cfea98-478c-8f5ee948ab4856d2	\\x729e0293d3c55e80d7c4bc07fe2931a8	{"team":"api","preambles":[{"agent":"ann","preamble":"Never edit.\\n只读"}]}	1798380186266
\.
COPY crewline.runners (agent_id, team_id, kind, spawner_id, depth, errand, device_id, holder, check_at, doubted, client, mode, cwd, branch, diffstat, conversation, turn_id, in_turn, question_id, halt, lent, blocked, problem, failures, retry_at, foreign_id, confines) FROM stdin;
31902296868299	31902296868089	supervised	\N	0	0	4063299033063340427	91a9097266d403ad82ddb0e6f5d2d157	\N	0	codex	read-only	/tmp/rigyTQ0YE/api	main	\N	thread-1	\N	0	31902296925549	\N	0	0	\N	0	0	\N	0
31902299625565	31902297170030	supervised	\N	0	0	31902299439482	c6283461903eae3656b3de958ced5b91	\N	0	codex	read-only	/tmp/rigMS4Qb1/api	\N	\N	\N	\N	0	\N	\N	0	0	\N	0	0	\N	0
\.
COPY crewline.seats (agent_id, device_id, key, client, locator, conversation, cwd, branch, git_commit, last_asked, state, state_at, alerted, unrestricted, reports_turns, obstacle, turn, turn_open, turn_wake_id, turn_questions, wake_id, wake_at, failures, retry_at, problem, report_id, hold, routes, away_state) FROM stdin;
\.
COPY crewline.task_dependencies (task_id, needs_id) FROM stdin;
31902296522923	31902296497369
\.
COPY crewline.task_details (task_id, detail) FROM stdin;
31902296497369	\\x610062
\.
COPY crewline.task_notes (task_id, number, author_id, noted_at, text) FROM stdin;
31902296497369	1	31902295862303	1798380186508	\\x4e6f
\.
COPY crewline.tasks (id, team_id, "position", title, status, author_id, assignee_id, holder_id, trusted, pending, notes, lease, lease_ms, expires_at, updated_at) FROM stdin;
31902296522923	31902295750997	2	Second	open	31902295862303	31902295862303	\N	0	1	0	0	0	\N	1798380186448
31902296497369	31902295750997	9223370238474589299	First	failed	31902295862303	\N	31902295862303	0	0	1	1	600000	\N	1798380186508
\.
COPY crewline.team_owners (team_id, owner_id, joined_at) FROM stdin;
31902297170030	31902297144672	1798380187105
\.
COPY crewline.teams (id, owner_id, name, name_key, device_id, root, last_seq, index_seq, created_at, shared) FROM stdin;
31902296271147	31902295712116	room	room	\N	\N	0	0	1798380186202	0
31902299592184	31902297144672	api	api	31902299439482	/tmp/rigMS4Qb1/api/.git	0	0	1798380189445	0
31902295919078	31902295712116	web	web	\N	\N	1	1	1798380185858	0
31902295750997	31902295712116	api	api	4063299033063340427	/tmp/rigyTQ0YE/api/.git	8	8	1798380185694	0
31902296868089	31902295712116	runs	runs	\N	\N	2	2	1798380186785	0
31902297170030	31902297119956	shared	shared	\N	\N	1	1	1798380187080	1
\.
COPY crewline.tokens (hash, owner_id, agent_id, team_id, created_at, lasts_for, foreign_id, scope, device_id, expires_at, parent) FROM stdin;
\\x5e5c2684c66c4bce33d4fdc44ca9d10cdc28062a656e4e66533664fe49893d71	31902295712116	\N	\N	1798380185656	\N	\N	owner	\N	\N	\N
\\x66f963bc50feed41c0206ebc437bb96d852765a79ca559d2e9f07874cf0a0889	31902295712116	31902295862303	31902295750997	1798380185803	\N	\N	agent	\N	\N	\N
\\xaf2aa15a8cd884d74a2dcec8f641ae04e3929a270515d17c573a960e3eeb374f	31902295712116	31902295893088	31902295750997	1798380185833	\N	\N	agent	\N	\N	\N
\\xc3232d56900d145180c5db204967357d127b5e26d2aceb92809fb3e700801e10	31902295712116	31902295919079	31902295919078	1798380185858	\N	\N	agent	\N	\N	\N
\\x8b803e86bc22f871ef375f17611e30195a9ab31b78219892f35e32c2a82a954b	31902297119956	\N	\N	1798380187031	\N	\N	owner	\N	\N	\N
\\x3edb1a39da6e061a3d1f736322b21463b85a45943e041ec3ad8d46715eee9c1b	31902297144672	\N	\N	1798380187055	\N	\N	owner	\N	\N	\N
\\xb90cea4065d1e267b474e2ec650019296ee006389a27dd021fc1dc2b6ea25512	31902297119956	31902297226687	31902297170030	1798380187135	\N	\N	team	\N	\N	\N
\\xd43625547146691539497331b2dc240de25a66c67ef7f6d049892d3ccc4528aa	31902297144672	\N	\N	1798380189296	\N	\N	device	31902299439482	\N	\N
\.
COPY crewline.turn_outputs (agent_id, output) FROM stdin;
31902296868299	\\x446f6e650ae9878de8af950a
\.
COPY crewline.usage_events (agent_id, event_id, team_id, day, reported_at, conversation, turn, model, task, phase, input_tokens, output_tokens, cached_tokens, cost) FROM stdin;
31902296868299	wx0fah724q-0	31902296868089	20814	1798380186890	thread-1	wx0fah724q	\N	\N	\N	100	10	\N	\N
31902295919079	e1	31902295919078	20814	1798380187006	c	e1	\N	\N	review	7	\N	\N	\N
\.
COPY crewline.usage_marks (agent_id, conversation, counter, input_tokens, output_tokens, cached_tokens, cost) FROM stdin;
31902296868299	thread-1		100	10	0	0
31902295919079	c		7	0	0	0
\.
COPY crewline.worker_events (channel_id, seq, worker, kind, summary, reported_at, unread, untold, notice_id, has_message, message) FROM stdin;
31902296390898	1	a	milestone	重试	1798380186347	0	0	\N	1	\\x610062
31902296390898	2	c	milestone	重试	1798380186399	1	0	\N	1	\\x610062
\.
COPY crewline.workers (channel_id, name_key, name, declared, last_kind, last_at, quiet_since) FROM stdin;
31902296390898	b	b	1	\N	1798380186319	1798380186319
31902296390898	a	a	1	milestone	1798380186347	1798380186347
31902296390898	c	c	0	milestone	1798380186399	1798380186399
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
