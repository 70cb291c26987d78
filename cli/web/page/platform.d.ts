// The parts of d3-hierarchy and of the browser that Debian's TypeScript has no types for.

declare module 'd3-hierarchy' {
  export interface Tile<Datum> {
    data: Datum;
    depth: number;
    value: number;
    parent: Tile<Datum>|null;
    children?: Tile<Datum>[];
    x0: number;
    x1: number;
    y0: number;
    y1: number;
    descendants(): Tile<Datum>[];
    each(visit: (tile: Tile<Datum>) => void): this;
  }

  export interface Layout<Datum> {
    (root: Tile<Datum>): Tile<Datum>;
    size(size: [number, number]): this;
  }

  export interface Treemap<Datum> extends Layout<Datum> {
    round(round: boolean): this;
    paddingInner(padding: number): this;
    paddingOuter(padding: number): this;
    paddingTop(padding: (tile: Tile<Datum>) => number): this;
  }

  export function hierarchy<Datum>(root: Datum, children: (datum: Datum) => Datum[]): Tile<Datum>;
  export function partition<Datum>(): Layout<Datum>;
  export function treemap<Datum>(): Treemap<Datum>;
}

declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: 'deflate');
}
