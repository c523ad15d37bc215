//! Who may call what.

pub const ANYONE: &str =
    "nobody viewer member owner portal-read portal-manage publish read manage provision admin";
const READING_KEYS: &str = "read manage admin";
const MANAGING_KEYS: &str = "manage admin";
pub const USERS: &str = "viewer member owner";
const STAFF: &str = "member owner";
const READERS: &str = "viewer member owner portal-read portal-manage";
const MANAGERS: &str = "member owner portal-manage";

/// The route, who may call it, and its body. `$name` stands for the id of something made for the call.
#[rustfmt::skip]
pub const ROUTES: &[(&str, &str, &str)] = &[
    ("POST /events", "publish admin", r#"{"type": "a", "data": {}}"#),
    ("POST /events/batch", "publish admin", r#"{"events": [{"type": "a", "data": {}}]}"#),
    ("GET /events", READING_KEYS, ""),
    ("GET /events/$event", READING_KEYS, ""),
    ("DELETE /events?subject=nobody", "admin", ""),
    ("POST /webhooks", MANAGING_KEYS, r#"{"url": "$url", "active": false}"#),
    ("GET /webhooks", READING_KEYS, ""),
    ("GET /webhooks/$webhook", READING_KEYS, ""),
    ("PATCH /webhooks/$webhook", MANAGING_KEYS, r#"{"description": "changed"}"#),
    ("DELETE /webhooks/$webhook", MANAGING_KEYS, ""),
    ("POST /webhooks/$webhook/rotate", MANAGING_KEYS, ""),
    ("DELETE /webhooks/$webhook/previous-secret", MANAGING_KEYS, ""),
    ("POST /webhooks/$webhook/test", MANAGING_KEYS, ""),
    ("POST /webhooks/$webhook/check", MANAGING_KEYS, ""),
    ("POST /webhooks/$webhook/recover", MANAGING_KEYS, ""),
    ("GET /webhooks/$webhook/recover", READING_KEYS, ""),
    ("DELETE /webhooks/$webhook/recover", MANAGING_KEYS, ""),
    ("GET /webhooks/$webhook/deliveries", READING_KEYS, ""),
    ("GET /deliveries?webhook_id=$webhook", READING_KEYS, ""),
    ("GET /deliveries/$delivery", READING_KEYS, ""),
    ("GET /deliveries/$delivery/attempts", READING_KEYS, ""),
    ("POST /deliveries/$delivery/replay", MANAGING_KEYS, r#"{"force": true}"#),
    ("GET /stats?webhook_id=$webhook", READING_KEYS, ""),
    ("GET /export", READING_KEYS, ""),
    ("GET /event-types", READING_KEYS, ""),
    ("PUT /event-types/$type", "admin", r#"{"description": "changed"}"#),
    ("DELETE /event-types/$type", "admin", ""),
    ("GET /policy", "admin", ""),
    ("PATCH /policy", "admin", r#"{"jitter": 0.5}"#),
    ("POST /applications", "provision admin", r#"{"name": "New"}"#),
    ("GET /applications", "provision admin", ""),
    ("GET /applications/$app", "provision admin", ""),
    ("PATCH /applications/$app", "admin", r#"{"name": "Changed"}"#),
    ("DELETE /applications/$app", "admin", ""),
    ("POST /applications/$app/portal-links", "provision admin", ""),
    ("DELETE /applications/$app/portal-links", "provision admin", ""),
    ("POST /keys", "admin", r#"{"name": "New", "scope": "admin"}"#),
    ("GET /keys", "admin", ""),
    ("DELETE /keys/$key", "admin", ""),
    ("GET /audit", "admin", ""),
];

/// The same for server functions. Each also gets the caller's `scope`.
#[rustfmt::skip]
pub const FUNCTIONS: &[(&str, &str, &str)] = &[
    ("read_has_owner", ANYONE, "{}"),
    ("sign_in", ANYONE, r#"{"email": "viewer@example.com", "password": "$password"}"#),
    ("read_invitation", ANYONE, r#"{"token": "$invitation"}"#),
    ("join", ANYONE, r#"{"token": "$invitation", "email": "", "password": "$password"}"#),
    ("read_portal_link", ANYONE, r#"{"token": "$link"}"#),
    ("enter_portal", ANYONE, r#"{"token": "$link"}"#),
    ("read_visit", READERS, "{}"),
    ("read_faults", READERS, "{}"),
    ("read_endpoints", READERS, r#"{"page": 1}"#),
    ("read_endpoint", READERS, r#"{"id": "$webhook"}"#),
    ("read_endpoint_form", MANAGERS, r#"{"id": "$webhook"}"#),
    ("add_endpoint", MANAGERS, r#"{"new": {"url": "$url", "active": false}}"#),
    ("change_endpoint", MANAGERS, r#"{"id": "$webhook", "change": {"description": "changed"}}"#),
    ("set_active", MANAGERS, r#"{"id": "$webhook", "active": false}"#),
    ("delete_endpoint", MANAGERS, r#"{"id": "$webhook"}"#),
    ("rotate_secret", MANAGERS, r#"{"id": "$webhook", "rotation": {}}"#),
    ("end_overlap", MANAGERS, r#"{"id": "$webhook"}"#),
    ("send_test", MANAGERS, r#"{"id": "$webhook"}"#),
    ("check_receiver", MANAGERS, r#"{"id": "$webhook"}"#),
    ("recover", MANAGERS, r#"{"id": "$webhook", "recovery": {}}"#),
    ("cancel_recovery", MANAGERS, r#"{"id": "$webhook"}"#),
    ("read_log", READERS, r#"{"search": {"of_events": false, "filter": {"webhook_id": "$webhook"}}, "watched": []}"#),
    ("read_endpoint_urls", READERS, "{}"),
    ("read_event", READERS, r#"{"id": "$event", "with_body": true}"#),
    ("read_delivery", READERS, r#"{"id": "$delivery", "with_body": true}"#),
    ("replay_delivery", MANAGERS, r#"{"id": "$delivery", "force": true}"#),
    ("send_event", STAFF, r#"{"event": {"type": "a", "data": {}}}"#),
    ("read_overview", READERS, r#"{"days": 1}"#),
    ("add_sample_endpoint", STAFF, "{}"),
    ("simulate_outage", STAFF, r#"{"id": "$webhook", "down": false}"#),
    ("read_applications", USERS, "{}"),
    ("create_application", "owner", r#"{"name": "New"}"#),
    ("change_application", "owner", r#"{"id": "$app", "change": {"name": "Changed"}}"#),
    ("delete_application", "owner", r#"{"id": "$app"}"#),
    ("set_alert_addresses", "owner portal-manage", r#"{"addresses": ["dev@example.com"]}"#),
    ("export", READERS, "{}"),
    ("erase", "owner", r#"{"erasure": {"subject": "nobody"}}"#),
    ("read_instance_policy", USERS, "{}"),
    ("change_instance_policy", "owner", r#"{"change": {"jitter": 0.25}}"#),
    ("turn_on_healing", "owner", "{}"),
    ("read_catalogue", READERS, "{}"),
    ("save_event_type", "owner", r#"{"name": "$type", "entry": {"description": "changed"}}"#),
    ("delete_event_type", "owner", r#"{"name": "$type"}"#),
    ("read_keys", "owner", "{}"),
    ("create_key", "owner", r#"{"new": {"name": "New", "scope": "admin"}}"#),
    ("revoke_key", "owner", r#"{"id": "$key"}"#),
    ("read_users", "owner", "{}"),
    ("invite", "owner", r#"{"email": "new@example.com", "role": "owner"}"#),
    ("withdraw_invitation", "owner", r#"{"email": "new@example.com"}"#),
    ("set_role", "owner", r#"{"id": "$user", "role": "owner"}"#),
    ("remove_user", "owner", r#"{"id": "$user"}"#),
    ("read_audit", "owner", "{}"),
    ("create_portal_link", STAFF, r#"{"read_only": false}"#),
    // These end sessions, so everyone signs in again after each.
    ("end_portal_access", STAFF, "{}"),
    ("change_password", USERS, r#"{"current": "$password", "password": "$password"}"#),
    ("sign_out", ANYONE, "{}"),
];

/// How the calls begin that change nothing, or only publish or sign in and out.
pub const UNAUDITED: &[&str] = &[
    "GET ",
    "read_",
    "export",
    "POST /events",
    "send_event",
    "sign_",
    "simulate_outage",
];
