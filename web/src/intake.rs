//! Text that arrives from anywhere: a paste, dropped or chosen files, or a share link.

use gloo::events::{EventListener, EventListenerOptions};
use gloo::file::FileList;
use gloo::utils::{document, window};
use rankplan_core::workspace::{Field, Workspace};
use rankplan_core::{Error, Result};
use wasm_bindgen::JsCast;
use web_sys::{ClipboardEvent, DragEvent, Element};
use yew::prelude::*;

use crate::browser;
use crate::store::{Action, State};

type Dispatcher = UseReducerDispatcher<State>;

/// Listens for as long as the result is kept.
pub fn listen(dispatcher: &Dispatcher) -> [EventListener; 4] {
    let on = |kind, handler: fn(&Dispatcher, &Event)| {
        let dispatcher = dispatcher.clone();
        let options = EventListenerOptions::enable_prevent_default();
        EventListener::new_with_options(&document(), kind, options, move |event| handler(&dispatcher, event))
    };
    open_link(dispatcher);
    let for_links = dispatcher.clone();
    [
        on("paste", paste),
        on("dragover", |_, event| event.prevent_default()),
        on("drop", drop),
        EventListener::new(&window(), "hashchange", move |_| open_link(&for_links)),
    ]
}

fn open_link(dispatcher: &Dispatcher) {
    if let Some(fragment) = browser::take_fragment() {
        dispatcher.dispatch(Action::change(move |workspace| workspace.open_link(&fragment)));
    }
}

fn take(dispatcher: &Dispatcher, text: String) {
    dispatcher.dispatch(Action::change(move |workspace| workspace.take(&text)));
}

fn paste(dispatcher: &Dispatcher, event: &Event) {
    let Some(data) = event.unchecked_ref::<ClipboardEvent>().clipboard_data() else { return };
    if let Some(files) = data.files().filter(|files| files.length() > 0) {
        event.prevent_default();
        return read_files(dispatcher, files);
    }
    let text = data.get_data("text/plain").unwrap_or_default();
    let control =
        event.target_dyn_into::<Element>().filter(|target| target.matches("input, textarea") == Ok(true));
    let stays = control.is_some_and(|control| Workspace::suits(Field::with_key(&control.id()), &text));
    if !stays && !text.trim().is_empty() {
        event.prevent_default();
        take(dispatcher, text);
    }
}

fn drop(dispatcher: &Dispatcher, event: &Event) {
    event.prevent_default();
    let Some(data) = event.unchecked_ref::<DragEvent>().data_transfer() else { return };
    match data.files().filter(|files| files.length() > 0) {
        Some(files) => read_files(dispatcher, files),
        None => take(dispatcher, data.get_data("text/plain").unwrap_or_default()),
    }
}

pub fn read_files(dispatcher: &Dispatcher, files: web_sys::FileList) {
    let (dispatcher, files) = (dispatcher.clone(), FileList::from(files));
    wasm_bindgen_futures::spawn_local(async move {
        dispatcher.dispatch(match texts(&files).await {
            Ok(texts) => Action::change(move |workspace| workspace.take_files(&texts)),
            Err(error) => Action::fail(error),
        });
    });
}

/// The name and text of each file.
async fn texts(files: &FileList) -> Result<Vec<(String, String)>> {
    Workspace::check_size(files.iter().map(|file| file.size()).sum())?;
    let mut texts = Vec::new();
    for file in files.iter() {
        let text = gloo::file::futures::read_as_text(file).await.map_err(|error| {
            Error::new(format!("cannot be read: {error}"))
                .in_input(file.name())
                .with_hint("drop files, not folders")
        })?;
        texts.push((file.name(), text));
    }
    Ok(texts)
}
