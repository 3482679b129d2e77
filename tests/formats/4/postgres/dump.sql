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
    retry_at bigint NOT NULL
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
    created_at bigint NOT NULL,
    lasts_for text COLLATE pg_catalog."C"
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
COPY crewline.agents (id, owner_id, kind, team_id, client, successor_id, unread, last_position, hops, guard, guarded_at, muted, created_at, client_name, model) FROM stdin;
31873297922518	31873297922516	crewline	\N	\N	\N	0	0	0	\N	\N	0	1798351867502	\N	\N
31873298040221	31873297922516	agent	31873297946640	\N	\N	1	2	0	\N	\N	0	1798351867617	\N	\N
31873298055662	31873297922516	agent	31873298055661	\N	\N	0	0	0	\N	\N	1	1798351867632	\N	\N
31873298309613	31873297922516	agent	31873298309147	custom	\N	0	0	0	\N	\N	0	1798351867880	\N	\N
31873298020557	31873297922516	agent	31873297946640	\N	\N	4	5	0	\N	\N	0	1798351867598	\N	\N
31873298535485	31873297922516	agent	31873297946640	custom	\N	1	1	0	\N	\N	0	1798351868101	\N	\N
31873299046729	31873297922516	agent	31873299046728	codex	\N	0	1	0	\N	\N	0	1798351868600	\N	\N
31873297922517	31873297922516	human	\N	\N	\N	1	2	1	\N	\N	0	1798351867502	\N	\N
\.
COPY crewline.alerts (id, owner_id, kind, agent_id, message_id, due_at) FROM stdin;
\.
COPY crewline.budgets (team_id, agent_id, tokens, cost, told_day) FROM stdin;
31873299046728	31873299046729	\N	2500000	0
\.
COPY crewline.channel_tokens (channel_id, hash) FROM stdin;
31873298381859	\\x895c001a26cc8a6ba196cc9886dad5d02686ae03d97e46af4358d87b83bb39a8
\.
COPY crewline.channels (id, team_id, name, coordinator_id, last_seq, unread, kept, finished, active_at, urgent_at, urgent_hops) FROM stdin;
31873298381859	31873298055661	release-cdea4cb8	31873298055662	2	1	1	0	1798351868007	\N	0
\.
COPY crewline.conversations (device_id, client, conversation, agent_id) FROM stdin;
\.
COPY crewline.deliveries (message_id, agent_id, "position", team_id, sender_id, purpose, stage, may_wake, trusted, by_agent, for_label, redelivered, hops, wakes, wake_id, carried_by, route, ending, ending_id, due_at, woken_at, read_at, done_at, preamble, screen_lines, truncated) FROM stdin;
31873298086324	31873298020557	1	31873297946640	31873298040221	question	done	1	0	1	0	0	0	0	\N	\N	\N	answered	31873298112674	\N	\N	1798351867688	1798351867688	\N	\N	0
31873298140601	31873298020557	2	31873297946640	31873298040221	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31873298159645	31873298020557	3	31873297946640	31873298055662	plain	quiet	0	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31873298178226	31873297922517	1	31873297946640	31873298020557	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31873298202796	31873298020557	4	31873297946640	31873297922517	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31873298202796	31873298040221	2	31873297946640	31873297922517	plain	fresh	1	1	0	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	0
31873298112674	31873298040221	1	31873297946640	31873298020557	outcome	read	1	1	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	1798351867817	\N	\N	\N	0
31873298361533	31873298020557	5	31873297946640	31873298040221	plain	fresh	1	0	1	0	0	0	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	Never edit.\n只读	\N	0
31873299014089	31873298535485	1	31873297946640	31873298020557	question	fresh	1	0	1	0	0	0	0	\N	\N	\N	gone	\N	\N	\N	\N	\N	\N	\N	0
31873299074428	31873299046729	1	31873299046728	31873297922517	question	done	1	1	0	0	0	0	1	31873299083542	31873299083542	headless	answered	31873299112015	\N	1798351868636	1798351868664	1798351868664	\N	\N	0
31873299112015	31873297922517	2	31873299046728	31873299046729	outcome	done	1	1	1	0	0	1	0	\N	\N	\N	\N	\N	\N	\N	1798351868677	1798351868677	\N	\N	0
\.
COPY crewline.devices (id, owner_id, created_at) FROM stdin;
5867102999830665909	31873297922516	1798351867526
31873297922516	31873297922516	1798351868600
\.
COPY crewline.format (version) FROM stdin;
4
\.
COPY crewline.mcp_bindings (hash, agent_id, via, held_until) FROM stdin;
\.
COPY crewline.mcp_cancellations (hash, cancelled_at) FROM stdin;
\.
COPY crewline.members (team_id, agent_id, name, name_key, naming, role, remark, preamble, preamble_count, borrowed) FROM stdin;
31873297946640	31873298040221	Böb	böb	chosen	\N	\N	\N	0	0
31873298055661	31873298055662	zoe	zoe	chosen	\N	\N	\N	0	0
31873298309147	31873298309613	dan	dan	chosen	\N	Owns docs	Be brief.	0	0
31873297946640	31873298020557	ann	ann	chosen	reviewer	Owns auth	Never edit.\n只读	1	0
31873297946640	31873298535485	cat	cat	chosen	\N	\N	\N	0	0
31873299046728	31873299046729	ann	ann	chosen	\N	\N	\N	0	0
\.
COPY crewline.message_grams (message_id, team_id, seq, grams) FROM stdin;
31873298159645	31873298055661	1	{-840673520,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31873298086324	31873297946640	1	{-729363079,6250868,6383205,6386728,6648946,6710591,7497076,7502175,7561574,7612457,7631481,7954273,8883688,9300143,15249301,15304589}
31873298112674	31873297946640	2	{-729363079,6648622,7955827}
31873298140601	31873297946640	3	{-729363079,61599,1792818,2386031,3303936,5976682,6300776,6844269,6947056,7169376,7302501,10462848,15769510}
31873298159645	31873297946640	4	{-729363079,6385263,6644077,6713967,6841714,7237492,7304296,7499629,7628129,7628901}
31873298178226	31873297946640	5	{-729363079,6711662,6841700,6909545,6910824,7235955,7563365}
31873298202796	31873297946640	6	{-729363079,6648441,6649445,7302757,7502191,7759218,7958382}
31873298361533	31873297946640	7	{-729363079,6384994,6450277,6644077,6911080,7168620,7369317,7497057,7825780}
31873299014089	31873297946640	8	{-729363079,6648421,6841714,6909036,7497023,7566441,7628901,7629164}
31873299074428	31873299046728	1	{-1852552927}
31873299112015	31873299046728	2	{-1852552927,6582126,7302757}
\.
COPY crewline.messages (id, owner_id, team_id, seq, guest_team_id, guest_seq, thread_id, sender_id, address, question, reply_to, implicit, sent_at, cwd, branch, git_commit, body) FROM stdin;
31873298086324	31873297922516	31873297946640	1	\N	\N	31873298086324	31873298040221	ann	1	\N	0	1798351867662	/src/api	main	0123456789ab	\\xe9878de8af952072657472795f6174282920736166653f
31873298112674	31873297922516	31873297946640	2	\N	\N	31873298086324	31873298020557	Böb	0	31873298086324	0	1798351867688	\N	\N	\N	\\x5965732e
31873298140601	31873297922516	31873297946640	3	\N	\N	31873298140601	31873298040221	@reviewer	0	\N	0	1798351867715	\N	\N	\N	\\x6024484f4d45600d0a1b5b324a00f09fa680
31873298159645	31873297922516	31873297946640	4	31873298055661	1	31873298159645	31873298055662	ann	0	\N	0	1798351867734	\N	\N	\N	\\x46726f6d20616e6f74686572207465616d
31873298178226	31873297922516	31873297946640	5	\N	\N	31873298178226	31873298020557	human	0	\N	0	1798351867752	\N	\N	\N	\\x46696e6973686564
31873298202796	31873297922516	31873297946640	6	\N	\N	31873298202796	31873297922517	all	0	\N	0	1798351867776	\N	\N	\N	\\x546f2065766572796f6e65
31873298361533	31873297922516	31873297946640	7	\N	\N	31873298361533	31873298040221	ann	0	\N	0	1798351867931	\N	\N	\N	\\x57697468206120707265616d626c65
31873299014089	31873297922516	31873297946640	8	\N	\N	31873299014089	31873298020557	cat	1	\N	0	1798351868568	\N	\N	\N	\\x5374696c6c2074686572653f
31873299074428	31873297922516	31873299046728	1	\N	\N	31873299074428	31873297922517	ann	1	\N	0	1798351868627	\N	\N	\N	\\x476f
31873299112015	31873297922516	31873299046728	2	\N	\N	31873299074428	31873299046729	human	0	31873299074428	1	1798351868664	/tmp/rigEFXb8B/api	main	d4a6854675c5	\\x446f6e65
\.
COPY crewline.owners (id, name, created_at) FROM stdin;
31873297922516	local	1798351867502
\.
COPY crewline.panes (agent_id, device_id, key, label, locator) FROM stdin;
31873298309613	5867102999830665909	pane:19025:784d789400010d4b	%0	{"pane":{"server":{"program":"tmux","socket":"/tmp/rigEFXb8B/tmux/tmux-0/default"},"server_pid":19023,"id":"%0","root":{"pid":19025,"stamp":8668717434808634699},"tty":"/dev/pts/1"},"has_tools":false}
\.
COPY crewline.pokes (id, device_id, seat_key, taken, result, created_at) FROM stdin;
\.
COPY crewline.probes (id, padding) FROM stdin;
\.
COPY crewline.recent_wakes (agent_id, wake_id, at) FROM stdin;
\.
COPY crewline.retry_keys (agent_id, key, fingerprint, result, created_at) FROM stdin;
31873298040221	first	\\xa9bf9c30b8b1101f9d96adac50feb943	"mwzma9t3ds"	1798351867715
31873297922517	1a2b61fcffd-4a64-ee2ad738a021b0b9	\\xdf9a7b8d4dfa7304d12127105047d502	{"team":"room","preambles":[{"agent":"dan","preamble":"Be brief."}]}	1798351867902
31873297922517	1a2b61fd00a-4a6a-27f8f6af9091e14a	\\x729e0293d3c55e80d7c4bc07fe2931a8	{"team":"api","preambles":[{"agent":"ann","preamble":"Never edit.\\n只读"}]}	1798351867915
\.
COPY crewline.runners (agent_id, team_id, kind, spawner_id, depth, errand, device_id, holder, check_at, doubted, client, mode, cwd, branch, diffstat, conversation, turn_id, in_turn, question_id, halt, lent, blocked, problem, failures, retry_at) FROM stdin;
31873299046729	31873299046728	supervised	\N	0	0	5867102999830665909	2e486cb12f77c790d2fb51a841a61d78	\N	0	codex	read-only	/tmp/rigEFXb8B/api	main	\N	thread-1	\N	0	31873299074428	\N	0	0	\N	0	0
\.
COPY crewline.seats (agent_id, device_id, key, client, locator, conversation, cwd, branch, git_commit, last_asked, state, state_at, alerted, unrestricted, reports_turns, obstacle, turn, turn_open, turn_wake_id, turn_questions, wake_id, wake_at, failures, retry_at, problem, report_id, hold, routes) FROM stdin;
\.
COPY crewline.task_dependencies (task_id, needs_id) FROM stdin;
31873298480170	31873298455688
\.
COPY crewline.task_details (task_id, detail) FROM stdin;
31873298455688	\\x610062
\.
COPY crewline.task_notes (task_id, number, author_id, noted_at, text) FROM stdin;
31873298455688	1	31873298020557	1798351868086	\\x4e6f
\.
COPY crewline.tasks (id, team_id, "position", title, status, author_id, assignee_id, holder_id, trusted, pending, notes, lease, lease_ms, expires_at, updated_at) FROM stdin;
31873298480170	31873297946640	2	Second	open	31873298020557	31873298020557	\N	0	1	0	0	0	\N	1798351868047
31873298455688	31873297946640	9223370238502907721	First	failed	31873298020557	\N	31873298020557	0	0	1	1	600000	\N	1798351868086
\.
COPY crewline.teams (id, owner_id, name, name_key, device_id, root, last_seq, index_seq, created_at) FROM stdin;
31873298309147	31873297922516	room	room	\N	\N	0	0	1798351867880
31873298055661	31873297922516	web	web	\N	\N	1	1	1798351867632
31873297946640	31873297922516	api	api	5867102999830665909	/tmp/rigEFXb8B/api/.git	8	8	1798351867526
31873299046728	31873297922516	runs	runs	\N	\N	2	2	1798351868600
\.
COPY crewline.tokens (hash, owner_id, agent_id, team_id, created_at, lasts_for) FROM stdin;
\\xfaed0c11c85487b72ce20eeef485b85e68c38bdeb6a506ad6d78be0fdcac4fe1	31873297922516	\N	\N	1798351867502	\N
\\xe63ef6de277baec4178a884e9fd7445f1f7b554b4cb19999da9c1cb9e70f5beb	31873297922516	31873298020557	31873297946640	1798351867598	\N
\\xc5c9bba0687b6a4a512bdd1d6b64d3293873c23bb0a82283734dc87799675109	31873297922516	31873298040221	31873297946640	1798351867617	\N
\\xd0a01ba32f33b27b93401661f9e66ef13c44846c6b5cbf665ec96b1c9baba80b	31873297922516	31873298055662	31873298055661	1798351867632	\N
\.
COPY crewline.turn_outputs (agent_id, output) FROM stdin;
31873299046729	\\x446f6e650ae9878de8af950a
\.
COPY crewline.usage_events (agent_id, event_id, team_id, day, reported_at, conversation, turn, model, task, phase, input_tokens, output_tokens, cached_tokens, cost) FROM stdin;
31873299046729	wwzmaapw8p-0	31873299046728	20814	1798351868658	thread-1	wwzmaapw8p	\N	\N	\N	100	10	\N	\N
31873298055662	e1	31873298055661	20814	1798351868726	c	e1	\N	\N	review	7	\N	\N	\N
\.
COPY crewline.usage_marks (agent_id, conversation, counter, input_tokens, output_tokens, cached_tokens, cost) FROM stdin;
31873299046729	thread-1		100	10	0	0
31873298055662	c		7	0	0	0
\.
COPY crewline.worker_events (channel_id, seq, worker, kind, summary, reported_at, unread, untold, notice_id, has_message, message) FROM stdin;
31873298381859	1	a	milestone	重试	1798351867971	0	0	\N	1	\\x610062
31873298381859	2	c	milestone	重试	1798351868007	1	0	\N	1	\\x610062
\.
COPY crewline.workers (channel_id, name_key, name, declared, last_kind, last_at, quiet_since) FROM stdin;
31873298381859	b	b	1	\N	1798351867951	1798351867951
31873298381859	a	a	1	milestone	1798351867971	1798351867971
31873298381859	c	c	0	milestone	1798351868007	1798351868007
\.
ALTER TABLE ONLY crewline.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY crewline.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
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
