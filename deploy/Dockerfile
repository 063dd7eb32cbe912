# One image for every service of docker-compose.yml. Any Debian base with python3 and venv will do.
ARG BASE_IMAGE=python:3.11-slim-bookworm
FROM ${BASE_IMAGE}

ENV PATH=/opt/toddle/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    PYTHONPYCACHEPREFIX=/cache/python \
    NUMBA_CACHE_DIR=/cache/numba \
    XDG_CACHE_HOME=/cache \
    XDG_DATA_HOME=/data \
    TODDLE_KEYS=/keys

# The dependencies first, so that a change to the source does not fetch them again.
# A new volume takes the owner and mode of the folder that it covers.
COPY pyproject.toml constraints.txt /src/
RUN python3 -m venv /opt/toddle \
 && python -c "import tomllib; print(*tomllib.load(open('/src/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > /src/requirements.txt \
 && pip install --no-cache-dir --no-compile -c /src/constraints.txt -r /src/requirements.txt \
 && rm -rf /cache \
 && useradd --uid 10001 --home-dir /tmp toddle \
 && install -d -o toddle -g toddle -m 700 /data /cache /keys /keys/hub /keys/tickets /robot /robot/tickets

COPY . /src
RUN pip install --no-cache-dir --no-compile --no-deps /src \
 && install -m 755 /src/deploy/docker/toddle-service /opt/toddle/bin/ \
 && rm -rf /cache/*

USER toddle
WORKDIR /data
CMD ["toddle", "--help"]
