"""The web page. Its files are read once, so no request chooses a path."""

from importlib import resources

from fastapi import APIRouter, Request, Response

router = APIRouter()

FILES = {
    path: (resources.files(__name__).joinpath(name).read_bytes(), media_type)
    for path, name, media_type in (
        ("/", "index.html", "text/html"),
        *((f"/{name}.js", f"{name}.js", "text/javascript") for name in ("page", "api", "player", "sound")),
        ("/page.css", "page.css", "text/css"),
    )
}
_POLICY = "default-src 'self'; img-src data:; media-src blob:; frame-ancestors 'none'"


async def _file(request: Request) -> Response:
    content, media_type = FILES[request.scope["route"].path]
    return Response(content, headers={"Content-Security-Policy": _POLICY}, media_type=media_type)


for _path in FILES:
    router.get(_path)(_file)
