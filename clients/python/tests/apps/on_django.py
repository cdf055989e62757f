import django
from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path
from django.views import View
from werkzeug.middleware.proxy_fix import ProxyFix

from ration_client.django import rate_limit
from shared import act, guards, stream, stream_async

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="test")


def view(request, action, chunks=stream):
    if action == "stream":
        return StreamingHttpResponse(chunks(request.ration, int(request.GET["count"])))
    return HttpResponse(request.body if action == "echo" else act(action, request.ration))


async def async_view(request, action):
    is_async = django.VERSION >= (4, 2) and hasattr(request, "scope")
    return view(request, action, stream_async if is_async else stream)


class AsyncView(View):
    async def get(self, request, action):
        return await async_view(request, action)

    post = get


VIEWS = {"sync": view, "async": async_view,
         "class": AsyncView.as_view() if django.VERSION >= (4, 1) else async_view}
urlpatterns = [path(f"{kind}/{name}/<path:action>", rate_limit(**options)(function))
               for kind, function in VIEWS.items()
               for name, options in guards(lambda request, name: request.headers.get(name)).items()]
wsgi = ProxyFix(get_wsgi_application())
asgi = get_asgi_application()
