use super::limits::LimitsSection;
use hookpost_model::{AppId, Application, ApplicationChange, Permission};

use super::erasure::Erasing;
use crate::{calls::Visit, prelude::*};

#[component]
pub fn GeneralPage() -> impl IntoView {
    let console = Console::get();
    let plan = Remote::new(Refresh::EveryFewSeconds, move |_| {
        calls::read_plan(console.scope())
    });
    let visit = Remote::new(Refresh::Never, move |_| calls::read_visit(console.scope()));
    let limits = plan.view_or(
        |plan| view! { <LimitsSection plan /> }.into_any(),
        |_| ().into_any(),
    );
    let rest = visit.view(move |visit: Memo<Visit>| {
        let app = visit.get().application;
        let is_deletable = console.may(Permission::Administer) && !app.id.is_built_in();
        view! {
            <Identity app=app.clone() />
            <AlertAddresses app=app.clone() />
            {console.may(Permission::LinkPortal).then(|| view! { <PortalAccess /> })}
            <ExportFile client_id=app.client_id />
            {console.may(Permission::Erase).then(|| view! { <Erasing /> })}
            {is_deletable.then(|| view! { <Deletion id=app.id name=app.name /> })}
        }
        .into_any()
    });
    (limits, rest)
}

async fn read_application(console: Console) -> Outcome<Application> {
    Ok(calls::read_visit(console.scope()).await?.application)
}

fn identity_texts(app: &Application) -> FieldTexts {
    // What a ticked box submits.
    let trusted = if app.trusted { "on" } else { "" };
    FieldTexts::from([("name", app.name.clone()), ("trusted", trusted.into())])
}

fn address_texts(app: &Application) -> FieldTexts {
    FieldTexts::from([("alert_emails", app.alert_emails.join(", "))])
}

#[component]
fn Identity(app: Application) -> impl IntoView {
    let console = Console::get();
    let editing = Editing::of(identity_texts(&app));
    let name = editing.value("name");
    let trusted = editing.value("trusted");
    let trusted = Signal::derive(move || !trusted.read().is_empty());
    let Application {
        id,
        client_id,
        alias,
        metadata,
        ..
    } = app;
    let alias = alias.filter(|alias| *alias != client_id);
    let is_portal = console.scope().is_portal();
    let save = async move |fields: Fields| {
        let stored = identity_texts(&read_application(console).await?);
        let edits = editing.edits(|name| fields.text(name), &stored)?;
        let change = ApplicationChange {
            name: edits.has("name").then(|| fields.text("name")),
            trusted: edits.has("trusted").then(|| fields.is_checked("trusted")),
            ..ApplicationChange::default()
        };
        calls::change_application(console.scope(), id, change).await?;
        editing.start_over(identity_texts(&read_application(console).await?));
        console.done("The application is saved.");
        Ok(())
    };
    view! {
        <Section title=if is_portal { "Account" } else { "Application" }>
            <Facts>
                <Fact label="Id">
                    <Id text=id.to_string() />
                </Fact>
                <Fact label="Client id">
                    <Id text=client_id />
                </Fact>
                {alias_fact(alias)}
                {metadata_fact(metadata).filter(|_| !is_portal)}
            </Facts>
            {console
                .may(Permission::Administer)
                .then(|| {
                    view! {
                        <div class="max-w-xl">
                            <Form action="Save" class="" run=save>
                                <Field name="name" label="Name" value=name />
                                <Checkbox
                                    name="trusted"
                                    label="Trusted"
                                    checked=trusted
                                    hint="Its endpoints may use the private networks and plain http that this server allows. Leave it off for customers."
                                />
                            </Form>
                        </div>
                    }
                })}
        </Section>
    }
}

#[component]
fn AlertAddresses(app: Application) -> impl IntoView {
    let console = Console::get();
    let editing = Editing::of(address_texts(&app));
    let addresses = editing.value("alert_emails");
    let save = async move |fields: Fields| {
        let stored = address_texts(&read_application(console).await?);
        if editing
            .edits(|name| fields.text(name), &stored)?
            .has("alert_emails")
        {
            calls::set_alert_addresses(console.scope(), fields.list("alert_emails")).await?;
        }
        editing.start_over(address_texts(&read_application(console).await?));
        console.done("The alert addresses are saved.");
        Ok(())
    };
    let hint = match console.peek(|visit| visit.sends_mail) {
        true => "Up to five, separated by commas.",
        false => {
            "Up to five, separated by commas. No mail goes out yet: this server has no mail server set up."
        }
    };
    view! {
        <Section
            title="Alerts"
            lead="Who is told when an endpoint fails, is switched off or recovers, and when deliveries are abandoned."
        >
            <div class="max-w-xl">
                <Form
                    action="Save addresses"
                    class=""
                    run=save
                    read_only=!console.may(Permission::SetAlertAddresses)
                >
                    <Field name="alert_emails" label="Alert addresses" value=addresses hint />
                </Form>
            </div>
        </Section>
    }
}

#[component]
fn PortalAccess() -> impl IntoView {
    let console = Console::get();
    let is_trusted = move || console.visit.with(|visit| visit.application.trusted) == Some(true);
    let open = RwSignal::new(false);
    let create = async move |fields: Fields| {
        let link =
            calls::create_portal_link(console.scope(), fields.is_checked("read_only")).await?;
        console.reveal.set(Some(Reveal::Link(link)));
        Ok(())
    };
    let end = async move || {
        calls::end_portal_access(console.scope()).await?;
        console.done("All portal links and visits have ended.");
        Ok(())
    };
    let actions = move || {
        view! {
            <Toggle flag=open>"Make a portal link"</Toggle>
            <Confirm label="End all access" title="End all portal access?" run=end>
                "Unused links stop working, and every visitor is signed out."
            </Confirm>
        }
    };
    view! {
        <Section
            title="Portal"
            lead="Lets this application's customer look after their own endpoints, with no sign of any other application."
            actions
        />
        <Dialog open title="Make a portal link">
            <Form action="Make the link" run=create>
                <p>"It works once, within 15 minutes, and signs its visitor in for 12 hours."</p>
                {move || {
                    is_trusted()
                        .then(|| {
                            view! {
                                <Callout tone=Tone::Warn>
                                    <b>"This application is trusted."</b>
                                    " A visitor who may manage can point an endpoint at the private networks that this server allows, and read the answers."
                                </Callout>
                            }
                        })
                }}
                <Checkbox
                    name="read_only"
                    label="Read only"
                    hint="The visitor sees endpoints and deliveries, and changes nothing."
                />
            </Form>
        </Dialog>
    }
}

#[component]
fn ExportFile(client_id: String) -> impl IntoView {
    let console = Console::get();
    let download = async move || {
        browser::download_json(
            &format!("{client_id}.json"),
            &calls::export(console.scope()).await?,
        );
        Ok(())
    };
    let actions = move || {
        view! {
            <Button icon=icons::LuDownload run=download>
                "Download"
            </Button>
        }
    };
    view! {
        <Section
            title="Export"
            lead="The settings, the policy and the endpoints as JSON, with no secret or header value."
            actions
        />
    }
}

#[component]
fn Deletion(id: AppId, name: String) -> impl IntoView {
    let console = Console::get();
    let delete = async move || {
        calls::delete_application(console.scope(), id).await?;
        browser::load("/applications");
        // Nothing on this screen is left to read again.
        std::future::pending().await
    };
    let actions = move || {
        view! {
            <Confirm
                label="Delete application"
                title=format!("Delete the application “{name}”?")
                run=delete
            >
                "Its endpoints, events, deliveries, keys and portal access go with it. This cannot be undone."
            </Confirm>
        }
    };
    view! { <Section title="Delete" lead="For a customer who has left." actions /> }
}
