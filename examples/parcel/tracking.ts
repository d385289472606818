export interface Scan {
  place: string;
  time: Date;
}

export function latestScan(scans: Scan[]): Scan | undefined {
  return scans.at(-1);
}
