//! The frame around the four views: navigation, undo, sharing, saving and messages.

use gloo::events::{EventListener, EventListenerOptions};
use gloo::timers::callback::Timeout;
use gloo::utils::{document, document_element, window};
use rankplan_core::node::Cluster;
use rankplan_core::workspace::{Field, Workspace};
use rankplan_core::{Error, Result};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlInputElement};
use yew::prelude::*;

use crate::shared::Shared;
use crate::store::{Action, State, Store, dispatching, use_store};
use crate::widgets::{Tabs, button, problem, worded};
use crate::{browser, environment, intake, node, plan, transports};

/// Saving waits for a pause in the typing, since masking a large paste takes a while.
const SAVE_DELAY_MS: u32 = 300;
const MESSAGE_MS: u32 = 8000;

const VIEWS: [(&str, &str); 4] =
    [("plan", "Plan"), ("environment", "Environment"), ("transports", "Transports"), ("node", "Node")];

/// The nodes that all views share. Two are equal if they were read from the same text at the same time.
pub type Nodes = Shared<Result<Cluster>>;

#[derive(Properties, PartialEq)]
pub struct ViewProps {
    pub nodes: Nodes,
}

#[component]
pub fn App() -> Html {
    let store = use_reducer(|| match browser::load() {
        Ok(workspace) => State::new(workspace.clone(), browser::load_earlier(&workspace), None),
        Err(error) => State::new(Workspace::example(), None, Some(Err(error))),
    });
    use_effect_with(store.dispatcher(), |dispatcher| {
        let listeners = (intake::listen(dispatcher), undo_keys(dispatcher.clone()));
        || drop(listeners)
    });
    use_effect_with(store.get(Field::Theme).to_owned(), |theme| {
        drop(document_element().set_attribute("data-theme", theme))
    });
    let nodes = Shared(use_memo(store.workspace.only(&[Field::Node]), Workspace::cluster));

    let view = match store.get(Field::View) {
        "environment" => html! { <environment::View {nodes} /> },
        "transports" => html! { <transports::View {nodes} /> },
        "node" => html! { <node::View {nodes} /> },
        _ => html! { <plan::View {nodes} /> },
    };
    html! {
        <ContextProvider<Store> context={store.clone()}>
            <Header />
            <main>{view}</main>
            <footer>
                {"Paste or drop anything, anywhere: a dump, a node's description, a rankfile. Nothing leaves this page. rankplan "}
                {env!("CARGO_PKG_VERSION")}
            </footer>
            <Messages />
        </ContextProvider<Store>>
    }
}

/// Inside a text field, the keys keep the browser's own undo.
fn undo_keys(dispatcher: UseReducerDispatcher<State>) -> EventListener {
    EventListener::new_with_options(
        &document(),
        "keydown",
        EventListenerOptions::enable_prevent_default(),
        move |event| {
            let Some(key) = event.dyn_ref::<KeyboardEvent>() else { return };
            let is_typing = event
                .target_dyn_into::<Element>()
                .is_some_and(|target| target.matches("[type=text], textarea") == Ok(true));
            if (key.ctrl_key() || key.meta_key()) && key.key().eq_ignore_ascii_case("z") && !is_typing {
                event.prevent_default();
                dispatcher.dispatch(if key.shift_key() { Action::Redo } else { Action::Undo });
            }
        },
    )
}

#[component]
fn Header() -> Html {
    let store = use_store();
    let share = {
        let store = store.clone();
        Callback::from(move |_| match store.workspace.to_link() {
            Ok(link) => {
                browser::copy(&store, &format!("{}#{link}", browser::address()), "a link to this plan")
            }
            Err(error) => store.dispatch(Action::fail(error)),
        })
    };
    let open = {
        let dispatcher = store.dispatcher();
        move |event: Event| {
            let input: HtmlInputElement = event.target_unchecked_into();
            input.files().into_iter().for_each(|files| intake::read_files(&dispatcher, files));
            input.set_value("");
        }
    };
    let (theme, next_theme) = match store.get(Field::Theme) {
        "light" => ("Theme: light", "dark"),
        "dark" => ("Theme: dark", ""),
        _ => ("Theme: auto", "light"),
    };
    html! {
        <header class="top">
            <h1>{"rankplan"}</h1>
            <nav><Tabs field={Field::View} label="Views" choices={VIEWS.to_vec()} /></nav>
            <div class="row">
                <button disabled={!store.can_undo()} onclick={dispatching(&store, |_| Action::Undo)}>{"Undo"}</button>
                <button disabled={!store.can_redo()} onclick={dispatching(&store, |_| Action::Redo)}>{"Redo"}</button>
                <label class="button">{"Open"}<input class="unseen" type="file" multiple=true onchange={open} /></label>
                {button("Share link", share)}
                {button(theme, dispatching(&store, move |_| Action::Show(Field::Theme, next_theme.to_owned())))}
            </div>
        </header>
    }
}

/// Saves the work, and shows what went right or wrong.
#[component]
fn Messages() -> Html {
    let store = use_store();
    let unsaved = use_state_eq(|| None::<Error>);
    let set_unsaved = unsaved.setter();
    // A tab that has nothing new must not write over what another has saved since.
    let saved = use_mut_ref(|| store.workspace.clone());
    let earlier = store.earlier().cloned();
    use_effect_with(store.workspace.clone(), move |workspace| {
        let workspace = workspace.clone();
        let save = move || {
            let outcome = if *saved.borrow() == workspace {
                Ok(())
            } else {
                browser::save(&workspace, earlier.as_ref())
            };
            if outcome.is_ok() {
                saved.replace(workspace.clone());
            }
            set_unsaved.set(outcome.err());
        };
        let pending = (
            Timeout::new(SAVE_DELAY_MS, save.clone()),
            EventListener::once(&window(), "pagehide", move |_| save()),
        );
        || drop(pending)
    });
    let dismiss = dispatching(&store, |()| Action::Tell(None));
    use_effect_with(store.message.clone(), {
        let dismiss = dismiss.clone();
        |message| {
            let fading =
                matches!(message, Some(Ok(_))).then(|| Timeout::new(MESSAGE_MS, move || dismiss.emit(())));
            || drop(fading)
        }
    });

    let close = button("Close", dismiss.reform(|_| ()));
    html! {
        <div class="messages" role="status">
            if let Some(error) = &*unsaved {
                <div class="message failed">{problem(error)}</div>
            }
            {match &store.message {
                Some(Ok(text)) => html! { <div class="message"><p>{worded(text)}</p>{close}</div> },
                Some(Err(error)) => html! { <div class="message failed">{problem(error)}{close}</div> },
                None => Html::default(),
            }}
        </div>
    }
}
