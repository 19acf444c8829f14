//! An OAuth client, one step at a time.

use url::Url;

use super::{Browser, Json, PASSWORD, Page, Room, Value, http, json};

/// The room only names these addresses. Nothing connects to them.
pub const PUBLIC: &str = "https://room.example";
pub const REDIRECT: &str = "https://chat.example/callback";
/// The pair in appendix B of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

/// `fields` with `changes` laid over them. A null removes a field.
pub fn changed(mut fields: Value, changes: Value) -> Value {
    let map = fields.as_object_mut().unwrap();
    map.extend(changes.as_object().unwrap().clone());
    map.retain(|_, value| !value.is_null());
    fields
}

impl Room {
    /// A running room that has a public address and a password.
    pub async fn public(flags: &str) -> Self {
        let room = Self::start_with(&format!("--public-url {PUBLIC} {flags}")).await;
        room.set_password(PASSWORD).await;
        room
    }

    pub async fn register(&self, changes: Value) -> Page {
        let client = changed(json!({"client_name": "Chatty", "redirect_uris": [REDIRECT]}), changes);
        Page::of(http().post(self.url("/oauth/register")).json(&client)).await
    }

    /// A client that has registered itself.
    pub async fn connector(&self) -> Connector {
        Connector::known_as(self, &self.register(json!({})).await.json(201)).await
    }
}

impl Page {
    /// The query of the address that this redirects to.
    #[track_caller]
    pub fn answer(&self) -> Value {
        Url::parse(self.leads_to()).unwrap().query_pairs().collect()
    }
}

pub struct Connector {
    pub id: String,
    /// The owner's, which gives the consent.
    pub browser: Browser,
    site: String,
}

impl Connector {
    pub async fn known_as(room: &Room, registered: &Value) -> Self {
        Self { id: registered.text("client_id").into(), browser: room.browser().await, site: room.url("") }
    }

    /// The same client, sent to another server.
    pub fn at(&self, room: &Room) -> Self {
        Self { id: self.id.clone(), browser: self.browser.at(room), site: room.url("") }
    }

    /// The path of the consent page.
    pub fn link(&self, changes: Value) -> String {
        let query = json!({
            "response_type": "code", "client_id": self.id, "redirect_uri": REDIRECT, "state": "a b&c",
            "code_challenge": CHALLENGE, "code_challenge_method": "S256", "resource": format!("{PUBLIC}/mcp"),
        });
        format!("/oauth/authorize?{}", serde_html_form::to_string(changed(query, changes)).unwrap())
    }

    pub async fn allow(&self, identity: &str, changes: Value) -> Page {
        self.browser.post(&self.link(changes), json!({"action": "approve", "identity": identity})).await
    }

    pub async fn code(&self, identity: &str) -> Value {
        self.allow(identity, json!({})).await.answer()["code"].take()
    }

    pub async fn send(&self, path: &str, fields: Value) -> Page {
        let fields = changed(json!({"client_id": self.id}), fields);
        Page::of(http().post(format!("{}{path}", self.site)).form(&fields)).await
    }

    pub fn exchange_form(&self, code: &Value) -> Value {
        json!({
            "grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, "redirect_uri": REDIRECT,
            "resource": format!("{PUBLIC}/mcp"),
        })
    }

    pub async fn exchange(&self, code: &Value, changes: Value) -> Page {
        self.send("/oauth/token", changed(self.exchange_form(code), changes)).await
    }

    /// The whole flow, up to its tokens.
    pub async fn sign_in(&self, identity: &str) -> Value {
        self.exchange(&self.code(identity).await, json!({})).await.json(200)
    }

    pub async fn refresh(&self, tokens: &Value) -> Page {
        let fields = json!({"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]});
        self.send("/oauth/token", fields).await
    }
}
