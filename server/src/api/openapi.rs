//! The OpenAPI document: what it says of every route alike, and where it is served.

use axum::{Router, http::header, middleware::map_response, response::Response, routing::get};
use hookpost_engine::Engine;
use hookpost_model::Problem;
use utoipa::{
    OpenApi as _,
    openapi::{
        Content, ContentBuilder, ObjectBuilder, OpenApi, Ref, RefOr, Required, ResponseBuilder,
        Schema, Type,
        path::{Operation, Parameter, ParameterBuilder, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_swagger_ui::SwaggerUi;

use super::APPLICATION_HEADER;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "Hookpost",
        description = "Publish events, and manage the endpoints that get them. The API calls an endpoint a webhook.\n\n\
            Send `Authorization: Bearer hpk_…`. Lists are newest first. A refusal is an RFC 9457 problem document, \
            and changes nothing. Every enumeration may grow."
    ),
    components(schemas(Problem, hookpost_model::Format, hookpost_model::Period, hookpost_model::ResponseCodes, hookpost_model::Statuses)),
    security(("key" = []))
)]
struct Frame;

fn operations(document: &mut OpenApi) -> impl Iterator<Item = &mut Operation> {
    let items = document.paths.paths.values_mut();
    items
        .flat_map(|item| {
            [
                &mut item.get,
                &mut item.post,
                &mut item.put,
                &mut item.patch,
                &mut item.delete,
            ]
        })
        .flatten()
}

pub fn add_application_header(document: &mut OpenApi) {
    let header = ParameterBuilder::new()
        .name(APPLICATION_HEADER)
        .parameter_in(ParameterIn::Header)
        .description(Some(
            "An id or a client id. A bound key needs none, and an admin key defaults to `default`. \
            To read webhooks, events, deliveries, stats and usage, an unbound key may send `*` for all.",
        ))
        .schema(Some(
            ObjectBuilder::new()
                .schema_type(Type::String)
                .examples(["default"]),
        ))
        .build();
    for operation in operations(document) {
        operation
            .parameters
            .get_or_insert_default()
            .push(header.clone().into());
    }
}

/// `/openapi.json`, and the page at `/docs` that shows it.
pub fn reference(paths: OpenApi) -> Router<Engine> {
    let policy = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let page = SwaggerUi::new("/docs").url("/openapi.json", complete(paths));
    // In place of the page's own script, which cannot be made to follow dark mode.
    let script = (
        [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")],
        include_str!("reference.js"),
    );
    Router::from(page)
        .route("/docs/swagger-initializer.js", get(script))
        .layer(map_response(move |response: Response| {
            std::future::ready((headers.clone(), response))
        }))
}

fn complete(paths: OpenApi) -> OpenApi {
    let mut document = Frame::openapi().merge_from(paths);
    document.info.license = None;
    let key = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("key", key);
    let problem = ContentBuilder::new()
        .schema(Some(Ref::from_schema_name("Problem")))
        .build();
    for operation in operations(&mut document) {
        allow_empty_parameters(operation);
        forbid_null_body(operation);
        for (status, description) in [
            ("4XX", "Refused. `code` says why."),
            ("503", "Try again after `Retry-After`."),
        ] {
            let response = ResponseBuilder::new().description(description);
            let response = response
                .content("application/problem+json", problem.clone())
                .build();
            operation
                .responses
                .responses
                .insert(status.into(), response.into());
        }
    }
    document
}

/// A parameter without a value counts as absent. utoipa has no field for saying so.
fn allow_empty_parameters(operation: &mut Operation) {
    for parameter in operation.parameters.iter_mut().flatten() {
        if let RefOr::T(Parameter {
            parameter_in: ParameterIn::Query,
            required: Required::False,
            extensions,
            ..
        }) = parameter
        {
            extensions
                .get_or_insert_default()
                .insert("allowEmptyValue".into(), true.into());
        }
    }
}

/// utoipa describes a body that may be left out as one that may also be `null`.
fn forbid_null_body(operation: &mut Operation) {
    let Some(RefOr::T(body)) = &mut operation.request_body else {
        return;
    };
    for content in body.content.values_mut() {
        if let RefOr::T(Content { schema, .. }) = content
            && let Some(RefOr::T(Schema::OneOf(choice))) = schema
        {
            *schema = choice.items.first().cloned();
        }
    }
}
