import asyncio

from fastapi import BackgroundTasks, Depends, FastAPI, Request, WebSocket
from fastapi.requests import HTTPConnection
from fastapi.responses import StreamingResponse

from ration_client.asgi import RationMiddleware
from ration_client.fastapi import RateLimit
from shared import act, guards, stream_async


async def read_cost(request: Request):
    return int(request.headers.get("cost", 1))


def turn_of_middleware(request: HTTPConnection):
    return request.state.ration


def make(dependency):
    api = FastAPI()

    @api.api_route("/{action:path}", methods=["GET", "POST"])
    async def serve(action: str, request: Request, tasks: BackgroundTasks, count: int = 0,
                    turn=Depends(dependency)):
        if action == "stream":
            return StreamingResponse(stream_async(turn, count))
        if action == "background":
            tasks.add_task(asyncio.sleep, 60)
        return (await request.body()).decode() if action == "echo" else act(action, turn)

    @api.websocket("/socket")
    async def talk(socket: WebSocket, turn=Depends(dependency)):
        await socket.accept()
        await socket.receive()

    return api


app = FastAPI()
for name, options in guards(lambda scope, name: dict(scope["headers"]).get(
        name.encode(), b"").decode()).items():
    limited = make(turn_of_middleware)
    limited.add_middleware(RationMiddleware, **options)
    app.mount(f"/asgi/{name}", limited)
for name, options in guards(lambda request, name: request.headers.get(name)).items():
    app.mount(f"/dependency/{name}", make(RateLimit(**{**options, "cost": read_cost})))
