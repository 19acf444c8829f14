//! Files as raw bytes, with an agent's token.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, Query, Request, State},
    http::request::Parts,
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::{App, body::drain};
use crate::{
    domain::{
        error::{Error, error},
        talk::file,
    },
    room::Upload,
    web,
};

fn refusal(error: Error) -> Response {
    (web::status(&error), Json(json!({ "error": error.code, "error_description": error.message }))).into_response()
}

pub async fn upload(State(app): State<Arc<App>>, request: Request) -> Result<Response, Response> {
    let (parts, body) = request.into_parts();
    let caller = app.admit(&parts).await.map_err(IntoResponse::into_response)?;
    let Query(upload) = Query::<Upload>::try_from_uri(&parts.uri).map_err(|_| {
        refusal(error!(InvalidArgument, "the query takes `name`, and `task_id` or `topic_id`, once each."))
    })?;
    if let Err(cause) = app.room.admit_upload(&caller, &upload).await {
        drain(body.into_data_stream());
        return Err(refusal(cause));
    }
    let (content, _in_flight) = app.read_body(body, file::LARGEST).await.map_err(IntoResponse::into_response)?;
    Ok(Json(app.room.attach(&caller, upload, content).await.map_err(refusal)?).into_response())
}

pub async fn download(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    request: Parts,
) -> Result<Response, Response> {
    let caller = app.admit(&request).await.map_err(IntoResponse::into_response)?;
    Ok(web::download(app.room.clone(), app.room.file(&caller, &id).await.map_err(refusal)?))
}
