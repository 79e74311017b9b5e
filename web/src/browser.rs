//! What the page asks of the browser: storage, the address, the clipboard and downloads.

use gloo::file::{Blob, ObjectUrl};
use gloo::timers::callback::Timeout;
use gloo::utils::{document, window};
use rankplan_core::workspace::Workspace;
use rankplan_core::{Error, Result};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{HtmlAnchorElement, HtmlElement, HtmlTextAreaElement, Storage};

use crate::store::{Action, Store};

const WORK: &str = "rankplan";
/// Work that this release cannot read is set aside here, and not overwritten.
const UNREADABLE_WORK: &str = "rankplan.unreadable";

/// The plan before the last change, as a link, so that one step of undo survives a reload.
const EARLIER_PLAN: &str = "rankplan.earlier";

fn storage() -> Option<Storage> {
    window().local_storage().ok().flatten()
}

/// The work of the last visit, or the example on a first one.
pub fn load() -> Result<Workspace> {
    let Some((storage, saved)) =
        storage().and_then(|storage| storage.get_item(WORK).ok()?.map(|saved| (storage, saved)))
    else {
        return Ok(Workspace::example());
    };
    Workspace::from_saved(&saved).map_err(|error| {
        let _ = storage.set_item(UNREADABLE_WORK, &saved);
        error.with_hint(format!(
            "it is kept in the browser's storage as `{UNREADABLE_WORK}`; the page starts afresh"
        ))
    })
}

/// The work as it was before the last change to its plan, if that was stored.
pub fn load_earlier(workspace: &Workspace) -> Option<Workspace> {
    let (link, mut earlier) = (storage()?.get_item(EARLIER_PLAN).ok()??, workspace.clone());
    earlier.open_link(&link).ok().map(|_| earlier)
}

pub fn save(workspace: &Workspace, earlier: Option<&Workspace>) -> Result<()> {
    let link = earlier
        .filter(|earlier| earlier.differs_in_plan(workspace))
        .and_then(|earlier| earlier.to_link().ok());
    let _ = storage().map(|storage| match link {
        Some(link) => storage.set_item(EARLIER_PLAN, &link),
        None => storage.remove_item(EARLIER_PLAN),
    });
    storage().and_then(|storage| storage.set_item(WORK, &workspace.to_saved()).ok()).ok_or_else(|| {
        Error::new("the browser's storage is full or switched off, so this work will not survive a reload")
            .with_hint("everything is still on the page: download what you need, or clear a large paste")
    })
}

/// The page's address without its fragment.
pub fn address() -> String {
    let href = window().location().href().unwrap_or_default();
    href.split('#').next().unwrap_or_default().to_owned()
}

/// Takes the fragment out of the address, so that a reload does not open the link over later work.
pub fn take_fragment() -> Option<String> {
    let fragment = window().location().hash().ok().filter(|hash| hash.len() > 1)?;
    let _ = window()
        .history()
        .and_then(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&address())));
    Some(fragment)
}

/// Copies text, and tells the user that `what` was copied.
pub fn copy(store: &Store, text: &str, what: &str) {
    let (dispatcher, done) = (store.dispatcher(), format!("Copied {what}."));
    let clipboard = window().navigator().clipboard();
    // Browsers have no clipboard object on pages that are served over plain HTTP.
    let writing =
        (!clipboard.is_undefined()).then(|| wasm_bindgen_futures::JsFuture::from(clipboard.write_text(text)));
    wasm_bindgen_futures::spawn_local(async move {
        let is_copied = match writing {
            Some(writing) => writing.await.is_ok(),
            None => false,
        };
        let refused = || {
            Error::new("the browser refused the clipboard").with_hint("open the page from disk or over HTTPS")
        };
        dispatcher.dispatch(Action::Tell(Some(is_copied.then_some(done).ok_or_else(refused))));
    });
}

pub fn download(name: &str, bytes: &[u8]) {
    let url = ObjectUrl::from(Blob::new_with_options(bytes, Some("application/octet-stream")));
    if let Ok(anchor) = document().create_element("a").map(JsCast::unchecked_into::<HtmlAnchorElement>) {
        anchor.set_href(&url);
        anchor.set_download(name);
        anchor.click();
    }
    // The address must outlive the click until the browser has read from it.
    Timeout::new(60_000, move || drop(url)).forget();
}

/// Moves the focus to an element that the next render makes, since the button that was pressed goes.
pub fn focus_soon(id: &'static str) {
    let focus = move || {
        document()
            .get_element_by_id(id)
            .and_then(|element| element.dyn_into::<HtmlElement>().ok()?.focus().ok())
    };
    Timeout::new(0, move || _ = focus()).forget();
}

/// Selects a line of a text area and scrolls to it. False if the page has no such area.
pub fn select_line(id: &str, line: usize) -> bool {
    let Some(area) =
        document().get_element_by_id(id).and_then(|element| element.dyn_into::<HtmlTextAreaElement>().ok())
    else {
        return false;
    };
    let text = area.value();
    let lengths: Vec<u32> = text.split('\n').map(|line| line.encode_utf16().count() as u32).collect();
    let start = lengths.iter().take(line.saturating_sub(1)).map(|length| length + 1).sum();
    let _ = area.focus();
    let _ = area.set_selection_range(start, start + lengths.get(line.saturating_sub(1)).unwrap_or(&0));
    let middle = f64::from(area.scroll_height()) * (line as f64 - 0.5) / lengths.len() as f64;
    area.set_scroll_top(middle as i32 - area.client_height() / 2);
    true
}
