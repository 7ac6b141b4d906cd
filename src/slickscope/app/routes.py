"""HTTP routes for a client's uploads and downloads. `static/uploader.js` calls the former."""

from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from slickscope.app.clients import ClientRegistry, ClientState
from slickscope.app.labels import ParameterLabels
from slickscope.app.middleware import BROWSER_ID_COOKIE
from slickscope.app.uploads import Upload, UploadQuota
from slickscope.core.errors import SlickscopeError
from slickscope.core.io.atomic import translate_write_errors

DOWNLOAD_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    # Isolates a served HTML file, such as a report, from the app's origin.
    "Content-Security-Policy": "sandbox allow-downloads allow-modals",
}


class FileRoutes:
    """Route handlers. Each responds with 404 unless `page_id` belongs to the requesting browser."""

    def __init__(self, clients: ClientRegistry) -> None:
        self._clients = clients

    def build_router(self) -> APIRouter:
        router = APIRouter()
        upload_route = "/uploads/{page_id}/{field_name}"
        router.get("/files/{page_id}/{name:path}")(self.download_file)
        router.post(f"{upload_route}/begin")(self.begin_batch)
        router.put(upload_route)(self.upload_file)
        router.post(f"{upload_route}/end")(self.end_batch)
        router.delete(upload_route)(self.clear_upload)
        return router

    def download_file(self, request: Request, page_id: str, name: str) -> FileResponse:
        path = self._get_client(request, page_id).resolve_output_file(name)
        if path is None:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return FileResponse(path, headers=DOWNLOAD_HEADERS)

    def begin_batch(self, request: Request, page_id: str, field_name: str) -> None:
        _get_upload(self._get_client(request, page_id), field_name).begin_batch()

    async def upload_file(self, request: Request, page_id: str, field_name: str, name: str) -> None:
        """Receive one file of a batch. Errors are recorded, and shown below the file list."""
        client = self._get_client(request, page_id)
        upload = _get_upload(client, field_name)
        try:
            with (
                self._clients.track_job(client),
                translate_write_errors(Path(name)),
                TemporaryDirectory(dir=client.directory) as temporary_directory,
            ):
                temporary_path = Path(temporary_directory, "upload")
                await _save_body(request, temporary_path, name, upload.quota)
                await run_in_threadpool(upload.add_file, temporary_path, name)
        except SlickscopeError as error:
            message = ParameterLabels().format_message(client.redact_paths(str(error)))
            upload.errors[name] = message
            raise HTTPException(HTTPStatus.BAD_REQUEST, message) from None
        except ClientDisconnect:
            raise HTTPException(HTTPStatus.BAD_REQUEST) from None

    def end_batch(
        self, request: Request, page_id: str, field_name: str, failed_names: list[str]
    ) -> None:
        """Commit the batch. `failed_names` include files that the browser could not send."""
        client = self._get_client(request, page_id)
        upload = _get_upload(client, field_name)
        with self._clients.track_job(client):
            for name in failed_names:
                message = f"{name}: upload failed. Check that the file is readable, and retry."
                upload.errors.setdefault(name, message)
            upload.end_batch()

    def clear_upload(self, request: Request, page_id: str, field_name: str) -> None:
        _get_upload(self._get_client(request, page_id), field_name).clear()

    def _get_client(self, request: Request, page_id: str) -> ClientState:
        client = self._clients.find_client(request.cookies.get(BROWSER_ID_COOKIE), page_id)
        if client is None:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return client


def _get_upload(client: ClientState, field_name: str) -> Upload:
    if field_name not in client.uploads:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    return client.uploads[field_name]


async def _save_body(request: Request, path: Path, name: str, quota: UploadQuota) -> None:
    """Stream the request body to `path`, checking both its declared and its actual size."""
    quota.check_size(name, int(request.headers.get("Content-Length", 0)))
    with path.open("wb") as file:
        async for chunk in request.stream():
            quota.check_size(name, file.tell() + len(chunk))
            file.write(chunk)
