// Only compiled: the declarations, as a CommonJS app uses them.

import express = require('express');
import { Ration } from 'ration-client';
import { ration } from 'ration-client/express';

express().use(ration({ client: new Ration(), attributes: (request) => ({ user: request.get('X-User') }) }));
